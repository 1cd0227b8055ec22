package erased

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"time"
)

// A Change gathers erasures and lifts, for merging into the list that it was begun from.
type Change struct {
	base    *List
	changes List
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

// List returns what is to be merged. It lasts until the next Erase or Lift.
func (c *Change) List() *List { return &c.changes }

// Erase adds an id. devices are the anonymousIds that a user has used, which are erased too.
func (c *Change) Erase(kind Kind, id string, devices ...string) {
	for i, form := range c.forms(id) {
		k, known := c.lookUp(kind, form)
		// It must come after the last lift, even if the clock has gone back.
		e := entry{Erased: max(c.now, known.Lifted+1), Derived: i > 0}
		if i == 0 {
			for _, device := range devices {
				e.Devices = append(e.Devices, k.seal(id, device))
			}
		}
		c.put(k, k.digest(kind, []byte(form)), e)
	}
	for _, device := range devices {
		c.Erase(Anonymous, device)
	}
}

func (c *Change) lookUp(kind Kind, id string) (key, entry) {
	for _, g := range c.base.groups {
		if e, found := g.entries[g.key.digest(kind, []byte(id))]; found {
			return g.key, e
		}
	}
	return c.newKey, entry{}
}

// Lift lets an id's events in again from now on, and those of a user's devices. It reports whether
// the id was erased.
func (c *Change) Lift(kind Kind, id string) (wasErased bool) {
	for _, form := range c.forms(id) {
		for _, g := range c.base.groups {
			hash := g.key.digest(kind, []byte(form))
			if e := g.entries[hash]; e.inForce() {
				e.Lifted = max(c.now, e.Erased)
				c.put(g.key, hash, e)
				wasErased = true
			}
		}
	}
	if kind == User && wasErased {
		for _, device := range c.base.Devices(id) {
			c.Lift(Anonymous, device)
		}
	}
	return wasErased
}

func (c *Change) put(k key, hash digest, e entry) {
	entries := c.changes.groupFor(k).entries
	if earlier, found := entries[hash]; found {
		e, _ = earlier.merge(&e)
	}
	entries[hash] = e
}

// Devices returns the anonymousIds that were saved for a user. Once the user's events are gone,
// nothing else leads to them.
func (l *List) Devices(user string) (devices []string) {
	for _, g := range l.groups {
		for _, sealed := range g.entries[g.key.digest(User, []byte(user))].Devices {
			if len(sealed) < nonceSize {
				continue
			}
			device, err := g.key.cipherFor(user).Open(nil, sealed[:nonceSize], sealed[nonceSize:], nil)
			if err == nil {
				devices = append(devices, string(device))
			}
		}
	}
	slices.Sort(devices)
	return slices.Compact(devices)
}

const nonceSize = 12

// seal encrypts a device's id so that only someone who has the user's can read it. The nonce comes
// from the two, so sealing again gives the same bytes, and a merge keeps one copy.
func (k *key) seal(user, device string) []byte {
	nonce := k.mac("nonce", user, device)[:nonceSize:nonceSize]
	return k.cipherFor(user).Seal(nonce, nonce, []byte(device), nil)
}

func (k *key) cipherFor(user string) cipher.AEAD {
	block, _ := aes.NewCipher(k.mac("cipher", user)) // The key has a valid size.
	sealer, _ := cipher.NewGCM(block)
	return sealer
}

func (k *key) mac(parts ...string) []byte {
	mac := hmac.New(sha256.New, k[:])
	for _, part := range parts {
		mac.Write(append([]byte(part), 0))
	}
	return mac.Sum(nil)
}
