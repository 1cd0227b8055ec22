package rawjson

import "github.com/go-json-experiment/json/jsontext"

// Members reads one object.
type Members[T Text] struct {
	object T
	at     int
}

// MembersOf starts at an object's first member.
func MembersOf[T Text](object T) Members[T] { return Members[T]{object: object} }

// Next returns a member's key, with its quotes, and its value.
func (m *Members[T]) Next() (key, value T, ok bool) {
	object, start := m.object, m.at
	for start < len(object) && object[start] != '"' {
		start++
	}
	end, _ := StringEnd(object, start)
	key = object[start:end]

	start = end
	for start < len(object) && (object[start] == ':' || object[start] <= ' ') {
		start++
	}
	m.at = ValueEnd(object, start)
	return key, object[start:m.at], m.at > start
}

// Unquote returns what a string says. Without escapes, that shares its memory.
func Unquote[T Text](quoted T, escaped bool) T {
	if !escaped && len(quoted) >= len(`""`) {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // It puts U+FFFD for what it complains of.
	return T(text)
}
