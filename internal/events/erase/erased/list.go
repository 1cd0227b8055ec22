// Package erased is the list of erased ids, which keeps their events out of the spool and hides
// those that are in it. It holds keyed hashes, and no id.
//
// A list changes only by merging another into it. Erasing, lifting and loading another node's list
// are all such merges, so each can be repeated, and their order does not matter.
package erased

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/event"
)

const (
	// maxKeys bounds the hashes that an event costs.
	maxKeys = 16
	// maxEntries is about 500 MB, in memory as on disk.
	maxEntries = 5_000_000
)

// A List never changes. The zero List is empty.
type List struct {
	groups  []group
	summary Summary
}

// A group is the entries under one key. A list has several once it has loaded one that began elsewhere.
type group struct {
	key     key
	entries map[digest]entry
	filter  filter
}

type (
	key    [16]byte
	digest [16]byte
)

// digest is SHA-256 with the key in front, cut in half, which rules out length extension. For a
// UUID that is one block, where an HMAC takes two.
func (k *key) digest(kind Kind, id []byte) digest {
	text := make([]byte, 0, 128)
	text = append(text, k[:]...)
	text = append(text, byte(kind))
	sum := sha256.Sum256(append(text, id...))
	return digest(sum[:len(digest{})])
}

type entry struct {
	// Erased and Lifted are the last time of each, in Unix milliseconds.
	Erased int64 `json:"erased_ms"`
	Lifted int64 `json:"lifted_ms,omitzero"`
	// Derived marks what a privacy rule makes of an id that has an entry of its own.
	Derived bool `json:"derived,omitzero"`
	// Devices has a user's anonymousIds, each sealed with the user's id.
	Devices [][]byte `json:"devices,omitzero"`
}

func (e *entry) inForce() bool { return e.Erased > e.Lifted }

func (e *entry) hides(receivedAt int64) bool { return e.inForce() || receivedAt < e.Lifted }

// merge also reports whether other had anything new.
func (e *entry) merge(other *entry) (merged entry, changed bool) {
	merged = entry{max(e.Erased, other.Erased), max(e.Lifted, other.Lifted), e.Derived && other.Derived, slices.Clip(e.Devices)}
	for _, device := range other.Devices {
		if !slices.ContainsFunc(e.Devices, func(known []byte) bool { return bytes.Equal(known, device) }) {
			merged.Devices = append(merged.Devices, device)
		}
	}
	return merged, merged.Erased != e.Erased || merged.Lifted != e.Lifted || len(merged.Devices) != len(e.Devices)
}

// IsEmpty reports whether the list hides nothing at all.
func (l *List) IsEmpty() bool { return len(l.groups) == 0 }

// Hides reports whether an event is erased. receivedAt is in Unix milliseconds.
func (l *List) Hides(line event.Line, receivedAt int64) bool {
	return !l.IsEmpty() && l.HidesIDs(line.IDs(), receivedAt)
}

// HidesIDs is Hides for an event whose ids are in hand.
func (l *List) HidesIDs(ids event.IDs, receivedAt int64) bool {
	return l.At(receivedAt).Owns(ids)
}

// At returns the ids whose events are hidden if they were received at that time.
func (l *List) At(receivedAt int64) Set {
	return func(kind Kind, id []byte) bool { return l.has(kind, id, receivedAt) }
}

func (l *List) has(kind Kind, id []byte, receivedAt int64) bool {
	for i := range l.groups {
		g := &l.groups[i]
		hash := g.key.digest(kind, id)
		if !g.filter.mayHave(&hash) {
			continue
		}
		e, found := g.entries[hash]
		if found && e.hides(receivedAt) {
			return true
		}
	}
	return false
}

// Merge returns a list with the entries of both. It is l itself if other has nothing new.
func (l *List) Merge(other *List) (*List, error) {
	merged := &List{groups: slices.Clone(l.groups)}
	changed := false
	for _, from := range other.groups {
		into := merged.groupFor(from.key)
		into.entries = maps.Clone(into.entries)
		for id, e := range from.entries {
			isNew := true
			if known, found := into.entries[id]; found {
				e, isNew = known.merge(&e)
			}
			into.entries[id] = e
			changed = changed || isNew
		}
		into.filter = newFilter(into.entries)
	}
	if !changed {
		return l, nil
	}
	merged.summarize()
	return merged, merged.checkSize()
}

// groupFor adds the group if need be. It is for a list that is still being made.
func (l *List) groupFor(k key) *group {
	i := slices.IndexFunc(l.groups, func(g group) bool { return g.key == k })
	if i < 0 {
		i = len(l.groups)
		l.groups = append(l.groups, group{key: k, entries: map[digest]entry{}})
	}
	return &l.groups[i]
}

func (l *List) checkSize() error {
	if len(l.groups) > maxKeys {
		return fmt.Errorf("the list of erased ids would have %d keys, and the limit is %d; load a list into each new node before it erases anyone", len(l.groups), maxKeys)
	}
	entries := 0
	for _, g := range l.groups {
		entries += len(g.entries)
	}
	if entries > maxEntries {
		return fmt.Errorf("the list of erased ids would have %d entries, and the limit is %d", entries, maxEntries)
	}
	return nil
}

// A Summary is the reply of GET /api/erased.
type Summary struct {
	// IDs counts the userIds and anonymousIds whose new events are dropped.
	IDs         int       `json:"ids"`
	LastErasure time.Time `json:"last_erasure,omitzero"`
}

// Summary was worked out when the list was read or merged, since health checks ask for it often.
func (l *List) Summary() Summary { return l.summary }

func (l *List) summarize() {
	var s Summary
	var last int64
	for _, g := range l.groups {
		for _, e := range g.entries {
			last = max(last, e.Erased)
			if e.inForce() && !e.Derived {
				s.IDs++
			}
		}
	}
	if last > 0 {
		s.LastErasure = time.UnixMilli(last).UTC()
	}
	l.summary = s
}
