// Package erased is the list of erased ids, which keeps their events out of the spool and hides
// those that are in it. It holds keyed hashes, and no id.
//
// A list changes only by merging another into it. Erasing, lifting and taking in a sink's copy are
// all such merges, so each can be repeated, and their order does not matter.
package erased

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
)

const (
	// maxKeys bounds the hashes that an event costs.
	maxKeys = 16
	// maxEntries is about 150 MB in memory, and 300 MB on disk.
	maxEntries = 5_000_000
	// clockSkew is how far another node's clock may be ahead of this one's.
	clockSkew = time.Minute
)

// A List never changes. The zero List is empty.
type List struct {
	// groups are in the order of their keys, and none is empty.
	groups      []*group
	summary     Summary
	fingerprint string
	// placeholders are no part of what is stored.
	placeholders people.Placeholders
}

// newList takes groups that are finished.
func newList(groups []*group, placeholders people.Placeholders) (*List, error) {
	slices.SortFunc(groups, func(a, b *group) int { return bytes.Compare(a.key[:], b.key[:]) })
	l := &List{groups: groups, placeholders: placeholders}
	l.summarize()
	return l, checkSize(groups)
}

func checkSize(groups []*group) error {
	if len(groups) > maxKeys {
		return fmt.Errorf("the list of erased ids would have %d keys, and the limit is %d; load a list into each node that shares no sink before it erases anyone", len(groups), maxKeys)
	}
	entries := 0
	for _, g := range groups {
		entries += len(g.index)
	}
	if entries > maxEntries {
		return fmt.Errorf("the list of erased ids would have %d entries, and the limit is %d", entries, maxEntries)
	}
	return nil
}

// Ignoring returns the list with these for its placeholders. It hides nothing by one of them, even
// if an earlier release has put it on the list.
func (l *List) Ignoring(placeholders people.Placeholders) *List {
	if slices.Equal(l.placeholders, placeholders) {
		return l
	}
	changed := *l
	changed.placeholders = placeholders
	return &changed
}

// IsEmpty reports whether the list hides nothing at all.
func (l *List) IsEmpty() bool { return len(l.groups) == 0 }

// Fingerprint is the same for all lists with the same entries, and "" for an empty one.
func (l *List) Fingerprint() string { return l.fingerprint }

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
	return Set{Placeholders: l.placeholders, Has: func(kind Kind, id []byte) bool { return l.has(kind, id, receivedAt) }}
}

func (l *List) has(kind Kind, id []byte, receivedAt int64) bool {
	for _, g := range l.groups {
		if p := g.find(g.key.digest(kind, id)); p != nil && p.hides(receivedAt) {
			return true
		}
	}
	return false
}

// hides goes by the time for an id that was lifted. An event from before the lift may have a later
// one, from a fast clock. Either the erasure has noted that time, or it shows by being in the future.
func (p packed) hides(receivedAt int64) bool {
	e, notes := p.times()
	if e.isVoid() {
		return false
	}
	return e.inForce() || receivedAt < e.lifted || receivedAt > time.Now().Add(clockSkew).UnixMilli() || hasAhead(notes, receivedAt)
}

// InForce reports whether an id's new events are dropped.
func (l *List) InForce(kind Kind, id string) bool {
	return slices.ContainsFunc(l.lookUp(kind, id), func(f found) bool { return f.inForce() })
}

// A found is an id's entry under one key.
type found struct {
	entry
	key  key
	hash digest
}

func (l *List) lookUp(kind Kind, id string) (all []found) {
	for _, g := range l.groups {
		hash := g.key.digest(kind, []byte(id))
		if p := g.find(hash); p != nil {
			all = append(all, found{p.unpack(), g.key, hash})
		}
	}
	return all
}

// Merge returns a list with the entries of both. It is l itself if other has nothing new.
func (l *List) Merge(other *List) (*List, error) {
	groups := slices.Clone(l.groups)
	for _, from := range other.groups {
		i := slices.IndexFunc(groups, func(g *group) bool { return g.key == from.key })
		if i < 0 {
			groups = append(groups, from)
		} else if !groups[i].covers(from) {
			groups[i] = groups[i].merge(from).finish()
		}
	}
	if slices.Equal(groups, l.groups) {
		return l, nil
	}
	return newList(groups, l.placeholders)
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
	if l.IsEmpty() {
		return
	}
	var last int64
	content := xxh3.New()
	for _, g := range l.groups {
		_, _ = content.Write(g.key[:]) // It never fails.
		_, _ = content.Write(g.entries)
		for i := range g.index {
			_, _ = content.Write(g.index[i].hash[:])
			e, _ := g.entryAt(g.index[i]).times()
			last = max(last, e.erased)
			if e.inForce() && !e.derived {
				l.summary.IDs++
			}
		}
	}
	l.summary.LastErasure = time.UnixMilli(last).UTC()
	sum := content.Sum128().Bytes()
	l.fingerprint = hex.EncodeToString(sum[:])
}

// A builder gathers the entries of a new list.
type builder struct {
	groups  []*group
	scratch packed
}

func (b *builder) add(k key, hash digest, e *entry) {
	i := slices.IndexFunc(b.groups, func(g *group) bool { return g.key == k })
	if i < 0 {
		i = len(b.groups)
		b.groups = append(b.groups, &group{key: k})
	}
	b.scratch = e.appendPacked(b.scratch[:0])
	b.groups[i].add(hash, b.scratch)
}

// finish leaves the builder empty.
func (b *builder) finish() (*List, error) {
	groups := b.groups
	b.groups = nil
	for i, g := range groups {
		groups[i] = g.finish()
	}
	return newList(groups, nil)
}
