package erased

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unsafe"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
)

// A Kind tells a userId from an anonymousId with the same text. Its values go into stored hashes.
type Kind byte

// The kinds of id.
const (
	User      Kind = 'u'
	Anonymous Kind = 'a'
)

const (
	// MaxDeviceID is the longest anonymousId that is known by its text, in bytes. Senders choose them.
	MaxDeviceID = 128
	// ShortPrefix is followed by the SHA-256 of a longer one, in hex.
	ShortPrefix = "sha256:"
)

// Shorten returns what stands for an anonymousId on the list, and in what sinks are told to delete.
func Shorten(device string) string {
	if len(device) <= MaxDeviceID {
		return device
	}
	return fmt.Sprintf("%s%x", ShortPrefix, sha256.Sum256([]byte(device)))
}

// IsShort reports whether an anonymousId stands for a longer one.
func IsShort(device string) bool {
	return len(device) == len(ShortPrefix)+2*sha256.Size && strings.HasPrefix(device, ShortPrefix)
}

// A Set is the ids to erase.
type Set struct {
	// Has is asked about a long anonymousId both as it is and shortened.
	Has          func(kind Kind, id []byte) bool
	Placeholders people.Placeholders
}

func (s Set) has(kind Kind, id []byte) bool {
	if len(id) == 0 {
		return false
	}
	found := s.Has(kind, id) || kind == Anonymous && len(id) > MaxDeviceID && s.Has(kind, []byte(Shorten(string(id))))
	return found && !s.isPlaceholder(id)
}

// isPlaceholder spares a copy of each event's userId. Has keeps nothing of its argument.
func (s Set) isPlaceholder(id []byte) bool {
	return s.Placeholders.Has(unsafe.String(unsafe.SliceData(id), len(id)))
}

// Owns reports whether an event is to be erased. One with another user's id stays, although it may
// be from the same device. An alias also belongs to the user that it leads from.
func (s Set) Owns(ids event.IDs) bool {
	if s.has(User, ids.User) || s.has(User, ids.Previous) {
		return true
	}
	return s.isPlaceholder(ids.User) && (s.has(Anonymous, ids.Anonymous) || s.has(Anonymous, ids.Previous))
}
