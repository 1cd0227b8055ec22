package store

import "github.com/zeebo/xxh3"

// A tag stands for a source and a messageId. It is stored with the event's record, so the way it is
// made is part of the spool's format. The zero tag is that of an event with no id of its own.
type tag = [16]byte

// forwardedMark ends the tag of an event that another node took in. What comes before it tells events apart.
const (
	forwardedMark = "\xffFWD"
	identitySize  = len(tag{}) - len(forwardedMark)
)

// TagOf returns the tag for an event's record. id is nil if the sender gave none.
func TagOf(source string, id []byte) [16]byte {
	if id == nil {
		return tag{}
	}
	t := xxh3.Hash128Seed(id, xxh3.HashString(source)).Bytes()
	if IsForwarded(&t) {
		t[identitySize] = 0
	}
	return t
}

// Forwarded marks a tag as that of an event which another node took in.
func Forwarded(t [16]byte) [16]byte {
	copy(t[identitySize:], forwardedMark)
	return t
}

// IsForwarded reports whether a tag has that mark.
func IsForwarded(t *[16]byte) bool { return string(t[identitySize:]) == forwardedMark }

func isSameEvent(a, b *tag) bool { return [identitySize]byte(a[:]) == [identitySize]byte(b[:]) }
