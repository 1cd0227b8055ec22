package erased

import "hotpath/internal/events/event"

// A Kind tells a userId from an anonymousId with the same text. Its values go into stored hashes.
type Kind byte

// The kinds of id.
const (
	User      Kind = 'u'
	Anonymous Kind = 'a'
)

// A Set says whether an id is among those to erase.
type Set func(kind Kind, id []byte) bool

func (s Set) has(kind Kind, id []byte) bool { return len(id) > 0 && s(kind, id) }

// Owns reports whether an event is to be erased. One with another user's id stays, although it may
// be from the same device. An alias also belongs to the user that it leads from.
func (s Set) Owns(ids event.IDs) bool {
	if s.has(User, ids.User) || s.has(User, ids.Previous) {
		return true
	}
	return len(ids.User) == 0 && (s.has(Anonymous, ids.Anonymous) || s.has(Anonymous, ids.Previous))
}
