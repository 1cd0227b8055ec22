package erased

import (
	"crypto/rand"
	"slices"
	"time"
)

// A Change gathers erasures and lifts, for merging into the list that it was begun from.
type Change struct {
	base    *List
	changes builder
	now     int64
	forms   func(id string) []string
	// newKey is for the ids that the base does not have.
	newKey key
}

// NewChange begins a change at the time now. forms returns an id, and after it all that privacy rules
// may have made of it.
func (l *List) NewChange(now time.Time, forms func(id string) []string) *Change {
	c := &Change{base: l, now: now.UnixMilli(), forms: forms}
	if l.IsEmpty() {
		_, _ = rand.Read(c.newKey[:]) // It never fails.
	} else {
		c.newKey = l.groups[0].key
	}
	return c
}

// List ends the change, and returns what is to be merged. If that is too much, the merge says so.
func (c *Change) List() *List {
	list, _ := c.changes.finish()
	return list
}

// edit changes the entries of an id and of its other forms. Where there is none, it makes one.
func (c *Change) edit(kind Kind, id string, change func(f *found)) {
	for i, form := range c.forms(id) {
		known := c.entriesOf(kind, form)
		if len(known) == 0 {
			known = []found{{key: c.newKey, hash: c.newKey.digest(kind, []byte(listed(kind, form)))}}
		}
		for _, f := range known {
			f.derived, f.notes = i > 0, nil
			change(&f)
			if f.erased > 0 {
				c.changes.add(f.key, f.hash, &f.entry)
			}
		}
	}
}

// listed is the text under which an id goes on the list.
func listed(kind Kind, id string) string {
	if kind == Anonymous {
		return Shorten(id)
	}
	return id
}

// entriesOf also finds a long anonymousId that version 1 has listed whole.
func (c *Change) entriesOf(kind Kind, id string) []found {
	known := c.base.lookUp(kind, id)
	if short := listed(kind, id); short != id {
		known = append(known, c.base.lookUp(kind, short)...)
	}
	return known
}

// erase must come after the last lift, even if the clock has gone back.
func (c *Change) erase(f *found) { f.erased = max(c.now, f.lifted+1, f.voided+1) }

// Erase hides all events of an id, and drops its new ones.
func (c *Change) Erase(kind Kind, id string) { c.edit(kind, id, c.erase) }

// EraseUser is Erase for a user of whom more is known. That is saved with the user, and not erased.
func (c *Change) EraseUser(user string, known Known) {
	c.edit(User, user, func(f *found) {
		c.erase(f)
		if !f.derived {
			f.notes = f.key.seal(user, Known{Devices: c.shortened(known.Devices), Earlier: known.Earlier})
		}
	})
}

// shortened adds the other forms of a long id, since they cannot be made from its short one.
func (c *Change) shortened(devices []string) (short []string) {
	for _, device := range devices {
		if len(device) <= MaxDeviceID {
			short = append(short, device)
			continue
		}
		for _, form := range c.forms(device) {
			short = append(short, Shorten(form))
		}
	}
	return short
}

// EraseSoFar hides the anonymous events that a device has sent until now, and lets later ones in.
func (c *Change) EraseSoFar(device string) {
	c.edit(Anonymous, device, func(f *found) {
		f.erased = max(c.now, f.erased, f.voided+1)
		f.lifted = max(f.lifted, f.erased)
	})
}

// Void takes back all erasures of a device, so that it hides nothing.
func (c *Change) Void(device string) {
	c.edit(Anonymous, device, func(f *found) { f.voided = f.erased })
}

// NoteAhead keeps an erased id's events with these times of receivedAt hidden after a lift.
func (c *Change) NoteAhead(kind Kind, id string, receivedAt []int64) {
	c.edit(kind, id, func(f *found) {
		for _, at := range receivedAt {
			f.notes = append(f.notes, aheadAt(at))
		}
		f.notes = sortedNotes(f.notes)
	})
}

// Lift lets an id's events in again from now on, and those of a user's devices. It reports whether
// the id was erased.
func (c *Change) Lift(kind Kind, id string) (wasErased bool) {
	c.edit(kind, id, func(f *found) {
		if f.inForce() {
			f.lifted, wasErased = max(c.now, f.erased), true
		}
	})
	if kind == User && wasErased {
		known := c.base.KnownOf(id)
		for _, device := range slices.Concat(known.Devices, known.Either) {
			c.Lift(Anonymous, device)
		}
	}
	return wasErased
}
