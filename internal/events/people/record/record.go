// Package record gathers all that a store has of one person, for `hotpath user`.
package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
)

// maxBytes is the most that the events of a person and their devices may take, since all are held to be put in order.
const maxBytes = 1 << 30

// A Query says whose record is wanted.
type Query struct {
	// Forms are an id and, after it, all that privacy rules may have made of it.
	Forms        []string
	Placeholders people.Placeholders
	// Aliases takes in the events of earlier userIds.
	Aliases bool
}

// A Record is one person's events, and what they come to.
type Record struct {
	Summary
	// Lines has each event once, in the order of their timestamps.
	Lines []event.Line
}

// ErrNotFound is the error for an id that no event has.
var ErrNotFound = errors.New("no event has that id")

// A stored event is one that may be the person's.
type stored struct {
	people.Sighting
	line event.Line
}

// A search has what is known of a person before their events are read.
type search struct {
	Query
	graph *people.Graph
	// users are the userIds whose events are wanted. For a visitor who has none, devices has their id.
	users, devices []string
	// cleared has the time of each null that the store's events lack, by trait.
	cleared map[string]time.Time
}

// Read finds a person by a userId, or by the anonymousId of a device that nobody else has used.
func Read(ctx context.Context, store people.Store, q Query) (*Record, error) {
	if q.Placeholders.Has(q.Forms[0]) {
		return nil, errors.New("it is a placeholder, which names nobody")
	}
	s := &search{Query: q, graph: people.NewGraph(q.Placeholders)}
	named, err := s.findUsers(ctx, store)
	if err != nil {
		return nil, err
	}
	r := new(Record)
	r.EarlierIDs = s.earlierThan(named)
	s.choose(named, r.EarlierIDs)

	candidates, err := s.readEvents(ctx, store)
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(candidates, func(e stored) bool { return !s.owns(e.Sighting) })
	if len(own) == 0 {
		return nil, ErrNotFound
	}
	r.PersonID = own[0].Anonymous
	if len(named) > 0 {
		r.UserID, r.PersonID = named[0], s.graph.Person(named[0])
	}
	for _, e := range own {
		r.Lines = append(r.Lines, e.line)
	}
	if profiler, ok := store.(people.Profiler); ok {
		if s.cleared, err = profiler.ClearedTraits(ctx, s.users); err != nil {
			return nil, err
		}
	}
	r.describe(own, s)
	return r, nil
}

// findUsers returns the userIds that the query names, which are none for a visitor who never logged in.
func (s *search) findUsers(ctx context.Context, store people.Store) (users []string, err error) {
	if err := s.graph.Explore(ctx, s.Forms, store); err != nil {
		return nil, err
	}
	users = slices.DeleteFunc(slices.Clone(s.Forms), func(id string) bool { return !s.graph.IsUser(id) })
	if len(users) > 0 {
		return users, nil
	}
	for _, device := range s.Forms {
		if s.graph.IsCrowded(device) {
			return nil, fmt.Errorf("it is a device of over %d users, and so no one person's", people.MaxUsers)
		}
		users = append(users, s.graph.UsersOf(device)...)
	}
	if err := s.graph.Explore(ctx, users, store); err != nil {
		return nil, err
	}
	persons := map[string]bool{}
	for _, user := range users {
		persons[s.graph.Person(user)] = true
	}
	if len(persons) > 1 {
		return nil, fmt.Errorf("it is a device that the users %q share; ask for one of them", users)
	}
	if len(users) > 1 && !s.Aliases { // Only aliases make them one person, so the latest id alone is meant.
		byAge := func(a, b string) int { return len(s.graph.Earlier(a)) - len(s.graph.Earlier(b)) }
		return []string{slices.MaxFunc(users, byAge)}, nil
	}
	return users, nil
}

// earlierThan leaves out an id that is so many aliases away that the rule makes it another person.
func (s *search) earlierThan(users []string) (earlier []string) {
	for _, user := range users {
		for _, id := range s.graph.Earlier(user) {
			if s.graph.Person(id) == s.graph.Person(user) && !slices.Contains(users, id) {
				earlier = append(earlier, id)
			}
		}
	}
	return people.Distinct(earlier)
}

// choose settles whose events are wanted.
func (s *search) choose(named, earlier []string) {
	if len(named) == 0 {
		s.devices = people.Distinct(s.Forms)
		return
	}
	s.users = slices.Clone(named)
	if s.Aliases {
		s.users = append(s.users, earlier...)
	}
	s.users = people.Distinct(s.users)
	for _, user := range s.users {
		s.devices = append(s.devices, s.graph.DevicesOf(user)...)
	}
	s.devices = people.Distinct(s.devices)
}

// readEvents returns, each once and in order, the events of the users and the anonymous ones of their
// devices. It shows the graph every link on those, by which the events of a shared one are dealt out.
func (s *search) readEvents(ctx context.Context, store people.Store) (found []stored, err error) {
	size := 0
	err = store.Events(ctx, slices.Concat(s.users, s.devices), func(line event.Line) error {
		sighting := people.SightingOf(line)
		s.graph.Add(sighting)
		if !s.Placeholders.Has(sighting.User) && !s.owns(sighting) {
			return nil
		}
		if size += len(line); size > maxBytes {
			return fmt.Errorf("its events take over %d GiB; read them from the view activity of `hotpath sql --people`", maxBytes>>30)
		}
		found = append(found, stored{sighting, bytes.Clone(line)})
		return nil
	})
	slices.SortFunc(found, func(a, b stored) int { return cmp.Or(a.At.Compare(b.At), bytes.Compare(a.line, b.line)) })
	return withoutRepeats(found), err
}

// withoutRepeats knows an event by the same fields as the view activity does.
func withoutRepeats(events []stored) []stored {
	seen := map[[4]string]bool{}
	return slices.DeleteFunc(events, func(e stored) bool {
		fields := gjson.GetManyBytes(e.line, "sourceName", "messageId", "type", "event")
		key := [4]string{fields[0].Str, fields[1].Str, fields[2].Str, fields[3].Str}
		isRepeat := seen[key]
		seen[key] = true
		return isRepeat
	})
}

func (s *search) owns(sighting people.Sighting) bool {
	if user := s.graph.UserOf(sighting); user != "" {
		return has(s.users, user)
	}
	return len(s.users) == 0 && has(s.devices, sighting.Anonymous)
}

// isShared reports whether a device has a user who is another person.
func (s *search) isShared(device string) bool {
	return slices.ContainsFunc(s.graph.UsersOf(device), func(user string) bool {
		return !has(s.users, user) && s.graph.Person(user) != s.graph.Person(s.users[0])
	})
}

func has(sorted []string, id string) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}
