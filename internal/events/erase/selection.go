package erase

import (
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink"
)

// A Selection is a [sink.Selection] that can be held against events.
type Selection struct {
	Users        IDSet               `json:"users"`
	Anonymous    IDSet               `json:"anonymous_ids"`
	Shared       IDSet               `json:"shared_ids"`
	SharedBefore time.Time           `json:"shared_before,omitzero"`
	Placeholders people.Placeholders `json:"placeholders"`
}

func newSelection(s sink.Selection) *Selection {
	return &Selection{newIDSet(s.Users), newIDSet(s.Anonymous), newIDSet(s.Shared), s.SharedBefore, s.Placeholders}
}

func (s *Selection) forSink() sink.Selection {
	return sink.Selection{Users: s.Users.ids, Anonymous: s.Anonymous.ids, Shared: s.Shared.ids, SharedBefore: s.SharedBefore, Placeholders: s.Placeholders}
}

// at returns the ids that are selected for an event. receivedAt is asked only for a shared device.
func (s *Selection) at(receivedAt func() time.Time) erased.Set {
	return erased.Set{Placeholders: s.Placeholders, Has: func(kind erased.Kind, id []byte) bool {
		if kind == erased.User {
			return s.Users.has(id)
		}
		return s.Anonymous.has(id) || s.Shared.has(id) && receivedAt().Before(s.SharedBefore)
	}}
}

// owns goes by the bytes of a line that is not an event, as someone's edit may have left.
func (s *Selection) owns(line event.Line) bool {
	wanted := s.at(func() time.Time { return receivedAtOf(line) })
	ids := line.IDs()
	if len(ids.User)+len(ids.Anonymous) == 0 {
		return wanted.OwnsSent(line, nil)
	}
	return wanted.Owns(ids)
}

// receivedAtOf is the zero time for a line that has none.
func receivedAtOf(line []byte) time.Time {
	at, _ := time.Parse(time.RFC3339, gjson.GetBytes(line, "receivedAt").Str)
	return at
}

// A Stamp is an erased event whose receivedAt, from a fast clock, is still in the future. After a
// lift it would pass for a new one, so the list keeps its time.
type Stamp struct {
	// It has one of these.
	User      string `json:"userId,omitzero"`
	Anonymous string `json:"anonymousId,omitzero"`
	// ReceivedAt is in Unix milliseconds.
	ReceivedAt int64 `json:"received_ms"`
}

// maxStamps bounds what one run adds to the list.
const maxStamps = 100_000

// stamps is a set that is safe for concurrent use.
type stamps struct {
	mu  sync.Mutex
	all map[Stamp]bool
}

// notice takes an event that s has selected.
func (a *stamps) notice(s *Selection, ids event.IDs, receivedAt time.Time) {
	if !receivedAt.After(time.Now()) {
		return
	}
	stamp := Stamp{ReceivedAt: receivedAt.UnixMilli()}
	switch {
	case s.Users.has(ids.User):
		stamp.User = string(ids.User)
	case s.Users.has(ids.Previous):
		stamp.User = string(ids.Previous)
	default:
		stamp.Anonymous = erased.Shorten(string(ids.Anonymous))
	}
	a.add(stamp)
}

func (a *stamps) add(more ...Stamp) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.all == nil {
		a.all = map[Stamp]bool{}
	}
	for _, stamp := range more[:min(len(more), maxStamps-len(a.all))] {
		a.all[stamp] = true
	}
}
