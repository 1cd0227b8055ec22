package erase

import (
	"maps"
	"slices"
	"sync"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
)

// IDs name those whose events are meant.
type IDs struct {
	Users     []string `json:"users"`
	Anonymous []string `json:"anonymous_ids"`
}

// set is quicker than the list of erased ids, since it hashes nothing, and holds only these.
func (ids IDs) set() erased.Set {
	users, anonymous := setOf(ids.Users), setOf(ids.Anonymous)
	return erased.Set{Has: func(kind erased.Kind, id []byte) bool {
		if kind == erased.User {
			return users[string(id)]
		}
		return anonymous[string(id)]
	}}
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// devices gathers the anonymousIds that users have used. It is safe for concurrent use.
type devices struct {
	// owners leads from each form of a userId to the id as it was given. It never changes.
	owners map[string]string

	mu sync.Mutex
	// byUser has an entry for each user who was found, even without a device.
	byUser map[string]map[string]bool
}

func newDevices(users []string, forms func(id string) []string) *devices {
	d := &devices{owners: map[string]string{}, byUser: map[string]map[string]bool{}}
	for _, user := range users {
		for _, form := range forms(user) {
			d.owners[form] = user
		}
	}
	return d
}

// notice takes the anonymousId and the previousId from an event of one of the users.
func (d *devices) notice(ids event.IDs) {
	if _, found := d.owners[string(ids.User)]; found {
		d.add(string(ids.User), string(ids.Anonymous), string(ids.Previous))
	}
}

func (d *devices) add(userForm string, anonymousIDs ...string) {
	user, found := d.owners[userForm]
	if !found {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byUser[user] == nil {
		d.byUser[user] = map[string]bool{}
	}
	for _, id := range anonymousIDs {
		if id != "" {
			d.byUser[user][id] = true
		}
	}
}

func (d *devices) addAll(found map[string][]string) {
	for user, anonymousIDs := range found {
		d.add(user, anonymousIDs...)
	}
}

// all returns the anonymousIds by user.
func (d *devices) all() map[string][]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make(map[string][]string, len(d.byUser))
	for user, ids := range d.byUser {
		all[user] = slices.Sorted(maps.Keys(ids))
	}
	return all
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
