package erase

import (
	"context"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink"
)

// A reach is how much of a device's anonymous events an erasure takes.
type reach int

const (
	// none are taken from a crowd's device.
	none reach = iota
	// soFar is for a device that others use too.
	soFar
	// forGood drops its later events as well.
	forGood
)

// subjects are all whom an erasure concerns, under their plain ids.
type subjects struct {
	// users has those to erase, with what is saved of each.
	users   map[string]erased.Known
	devices map[string]reach
	// spared has the earlier userIds that are not erased, for want of [Options.Aliases].
	spared map[string]bool
	// found is the time up to which shared devices are erased.
	found time.Time
}

// A survey works out the subjects by the rule of package people.
type survey struct {
	*finder
	subjects
	list  *erased.List
	graph *people.Graph
	// saved has what earlier runs have saved of each user, which may be all that is left of a link.
	saved map[string]erased.Known
}

func (f *finder) findSubjects(ctx context.Context) (subjects, error) {
	s := &survey{
		finder: f, list: f.lists.List(), graph: people.NewGraph(f.Placeholders), saved: map[string]erased.Known{},
		subjects: subjects{users: map[string]erased.Known{}, devices: map[string]reach{}, spared: map[string]bool{}},
	}
	users := slices.Clone(f.given.Users)
	for _, user := range f.given.Users {
		for _, earlier := range s.recall(user).Earlier {
			s.recall(earlier)
			users = append(users, earlier)
		}
	}
	if err := s.graph.Explore(ctx, users, f); err != nil {
		return subjects{}, err
	}
	for _, user := range f.given.Users {
		s.addPerson(user)
	}
	for device := range s.devices {
		if len(device) > erased.MaxDeviceID { // An earlier run may have saved it in its short form.
			delete(s.devices, erased.Shorten(device))
		}
	}
	for _, device := range f.given.Anonymous {
		delete(s.devices, device)
	}
	s.found = time.Now().Truncate(time.Millisecond)
	return s.subjects, nil
}

// recall puts what was saved with a user into the graph.
func (s *survey) recall(user string) erased.Known {
	known := s.list.KnownOf(user)
	ids := slices.Concat(known.Devices, known.Either)
	for _, id := range ids {
		s.learn(id)
	}
	now := time.Now()
	for _, id := range known.Devices {
		s.graph.Add(people.Sighting{User: user, Anonymous: s.plainOf(id), At: now})
	}
	for _, id := range known.Either {
		s.graph.Add(people.Sighting{User: user, Previous: s.plainOf(id), At: now})
	}
	if len(ids)+len(known.Earlier) > 0 {
		s.saved[user] = erased.Known{Devices: ids, Earlier: known.Earlier}
	}
	return known
}

// addPerson also takes an earlier userId that is on the list already, which a killed run may have left undone.
func (s *survey) addPerson(user string) {
	earlier := people.Distinct(slices.Concat(s.saved[user].Earlier, s.graph.Earlier(user)))
	ids := []string{user}
	for _, id := range earlier {
		_, isGiven := slices.BinarySearch(s.given.Users, id)
		if s.Aliases || isGiven || s.list.InForce(erased.User, id) {
			ids = append(ids, id)
		} else {
			s.spared[id] = true
		}
	}
	// The rule ends a longer chain of aliases, but its next id must be named before the alias from it is deleted.
	beyond := s.beyond(user, earlier)
	for _, id := range beyond {
		s.spared[id] = true
	}
	earlier = people.Distinct(slices.Concat(earlier, beyond))

	slices.Sort(ids)
	for _, id := range ids {
		known := s.users[id]
		if id == user {
			known.Earlier = earlier
		}
		known.Devices = s.addDevices(id, ids)
		s.users[id] = known
	}
}

// beyond returns the userIds that lead to a user's earlier ones, are not among them, and are not erased.
func (s *survey) beyond(user string, earlier []string) (ids []string) {
	for _, id := range earlier {
		ids = append(ids, s.graph.Earlier(id)...)
	}
	return slices.DeleteFunc(ids, func(id string) bool {
		_, isEarlier := slices.BinarySearch(earlier, id)
		return id == user || isEarlier || s.list.InForce(erased.User, id)
	})
}

// addDevices returns those of one of a person's userIds.
func (s *survey) addDevices(user string, person []string) []string {
	wasSaved := map[string]bool{}
	for _, device := range s.saved[user].Devices {
		device = s.plainOf(device)
		wasSaved[device] = true
		if s.graph.IsCrowded(device) {
			s.devices[device] = none
		}
	}
	isOther := func(id string) bool {
		_, isSame := slices.BinarySearch(person, id)
		return !isSame
	}
	devices := s.graph.DevicesOf(user)
	for _, device := range devices {
		short := erased.Shorten(device)
		inForce := s.list.InForce(erased.Anonymous, short)
		// No event has a short form, so only the list knows whether that device was shared.
		isShared := slices.ContainsFunc(s.graph.UsersOf(device), isOther) || erased.IsShort(device) && !inForce
		// An erasure of someone else, or of the device itself, is not for this one to end.
		if isShared && (!inForce || wasSaved[short]) {
			s.devices[device] = max(s.devices[device], soFar)
		} else {
			s.devices[device] = forGood
		}
	}
	return devices
}

// isNews reports whether there is more to save than the users who were given.
func (s *subjects) isNews(given IDs) bool {
	return len(s.devices)+len(s.spared) > 0 || len(s.users) > len(given.Users)
}

func (s *subjects) addTo(change *erased.Change) {
	for user, known := range s.users {
		change.EraseUser(user, known)
	}
	for device, reach := range s.devices {
		switch reach {
		case none:
			change.Void(device)
		case soFar:
			change.EraseSoFar(device)
		case forGood:
			change.Erase(erased.Anonymous, device)
		}
	}
}

func (s *subjects) devicesWith(r reach) (devices []string) {
	for device, reach := range s.devices {
		if reach == r {
			devices = append(devices, device)
		}
	}
	return devices
}

// chosen are the ids whose events are to go, as in [sink.Selection] but that none is shortened.
type chosen struct {
	Users        []string  `json:"users"`
	Anonymous    []string  `json:"anonymous_ids"`
	Shared       []string  `json:"shared_ids"`
	SharedBefore time.Time `json:"shared_before"`
}

func (s *subjects) choose(anonymous []string) chosen {
	return chosen{slices.Collect(maps.Keys(s.users)), append(s.devicesWith(forGood), anonymous...), s.devicesWith(soFar), s.found}
}

func (c chosen) inAllForms(forms func(id string) []string) chosen {
	all := func(ids []string) (all []string) {
		for _, id := range ids {
			all = append(all, forms(id)...)
		}
		return people.Distinct(all)
	}
	return chosen{all(c.Users), all(c.Anonymous), all(c.Shared), c.SharedBefore}
}

// selection has each id in all its forms.
func (c chosen) selection(o *Options) *Selection {
	c = c.inAllForms(o.Forms)
	for _, devices := range [][]string{c.Anonymous, c.Shared} {
		for i, device := range devices {
			devices[i] = erased.Shorten(device)
		}
	}
	return newSelection(sink.Selection{Users: c.Users, Anonymous: c.Anonymous, Shared: c.Shared, SharedBefore: c.SharedBefore, Placeholders: o.Placeholders})
}
