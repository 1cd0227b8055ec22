package erase

import (
	"context"
	"slices"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
)

// A finder is the [people.Source] of the spool, the places and the peers. It gives every id in its plain
// form, as far as that is known, so that a user whom one sink has as a hash does not count as two.
type finder struct {
	*erasure
	// plain leads from a hashed form to the id. One that was given stands for itself.
	plain map[string]string
	// seenAt has the places with an event of each userId. The spool is nil there.
	seenAt map[string][]*Report
}

func newFinder(e *erasure) *finder {
	f := &finder{e, map[string]string{}, map[string][]*Report{}}
	for _, user := range e.given.Users {
		f.learn(user)
	}
	return f
}

// learn returns all forms of an id.
func (f *finder) learn(id string) []string {
	forms := f.Forms(id)
	for _, hashed := range forms[1:] {
		if _, isGiven := slices.BinarySearch(f.given.Users, hashed); !isGiven && id != "" {
			f.plain[hashed] = id
		}
	}
	return forms
}

func (f *finder) plainOf(id string) string {
	for f.plain[id] != "" {
		id = f.plain[id]
	}
	return id
}

// Sightings implements people.Source. Only the spool's error ends it: a place that fails says so in its report.
func (f *finder) Sightings(ctx context.Context, ids []string, visit func(people.Sighting)) error {
	var forms []string
	for _, id := range ids {
		forms = append(forms, f.learn(id)...)
	}
	wanted := newIDSet(forms)

	type seen struct {
		user, anonymous, previous string
		at                        *Report
	}
	earliest := map[seen]time.Time{}
	noteAt := func(at *Report) func(people.Sighting) {
		return func(s people.Sighting) {
			key := seen{s.User, s.Anonymous, s.Previous, at}
			if first, found := earliest[key]; !found || s.At.Before(first) {
				earliest[key] = s.At
			}
		}
	}
	err := searchSpool(ctx, f.Node, Search{Linked: wanted}, func(found *Found) {
		for _, link := range found.Links {
			noteAt(nil)(people.Sighting(link))
		}
	})
	if err != nil {
		return err
	}
	f.eachPlace(func(t *target) error { return t.sightings(ctx, wanted, noteAt(t.report)) })
	f.peersSightings(ctx, forms, func(p *peer, s people.Sighting) { noteAt(p.report)(s) })

	for s := range earliest {
		f.learn(s.user)
		f.learn(s.anonymous)
		f.learn(s.previous)
	}
	for s, at := range earliest {
		user := f.plainOf(s.user)
		if !slices.Contains(f.seenAt[user], s.at) {
			f.seenAt[user] = append(f.seenAt[user], s.at)
		}
		visit(people.Sighting{User: user, Anonymous: f.plainOf(s.anonymous), Previous: f.plainOf(s.previous), At: at})
	}
	return ctx.Err()
}

func (f *finder) addAhead(change *erased.Change) {
	byID := map[Stamp][]int64{}
	for stamp := range f.ahead.all {
		id := Stamp{User: f.plainOf(stamp.User), Anonymous: f.plainOf(stamp.Anonymous)}
		byID[id] = append(byID[id], stamp.ReceivedAt)
	}
	for id, times := range byID {
		if id.User != "" {
			change.NoteAhead(erased.User, id.User, times)
		} else {
			change.NoteAhead(erased.Anonymous, id.Anonymous, times)
		}
	}
}

// sightingOfUnstored is for what never reached a sink. It may lack its type and its time.
func sightingOfUnstored(ids event.IDs) people.Sighting {
	return people.Sighting{User: string(ids.User), Anonymous: string(ids.Anonymous), Previous: string(ids.Previous), At: time.Now()}
}
