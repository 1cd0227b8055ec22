package erased

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// SenderOf returns the ids of a body that is one event with a userId. They alone say whose it is.
func SenderOf(body []byte) (ids event.IDs, ok bool) {
	if !jsontext.Value(body).IsValid() {
		return ids, false
	}
	ids = event.Line(body).IDs()
	return ids, len(ids.User) > 0 && !gjson.GetBytes(body, "batch").Exists()
}

// OwnsSent is Owns for a body as a client sent it, and the envelope of its batch if it had one. If
// the body is not an event with a userId, their bytes are searched for the ids.
func (s Set) OwnsSent(body, envelope []byte) bool {
	ids, isEvent := SenderOf(body)
	if s.Owns(ids) {
		return true
	}
	if isEvent {
		return false
	}
	return s.isIn(plainly(envelope)) || s.isIn(plainly(body))
}

// plainly writes JSON with no needless escapes, which would hide an id from a search. Other text stays as it is.
func plainly(text []byte) []byte {
	if !bytes.Contains(text, []byte(`\`)) {
		return text
	}
	plain, err := jsontext.AppendFormat(nil, text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return text
	}
	return plain
}

// A word shorter than this counts only as the value of an id's key. Otherwise, erasing the user 42
// would take every body with a price of 42.
const leastBareID = 8

// maxSentID bounds the search for the end of a value, so that the cost grows in line with the text.
const maxSentID = 1 << 10

// isID takes a word for either kind of id.
func (s Set) isID(word []byte) bool { return s.has(User, word) || s.has(Anonymous, word) }

func (s Set) isIn(text []byte) bool {
	for at := 0; at < len(text); at++ {
		if !endsIDKey(text[:at]) {
			continue
		}
		found, length := s.startsWithID(text[at:min(len(text), at+maxSentID)])
		if found {
			return true
		}
		at += length
	}
	for word := range bytes.FieldsFuncSeq(text, isSeparator) {
		if len(word) >= leastBareID && s.isID(word) {
			return true
		}
	}
	return false
}

var idKeys = [...]string{"userid", "user_id", "anonymousid", "anonymous_id", "previousid", "previous_id"}

// endsIDKey reports whether text ends in the key of an id, in any case.
func endsIDKey(text []byte) bool {
	const lowerCase = 0x20
	end := len(text)
	if end < 2 || text[end-1]|lowerCase != 'd' || text[end-2]|lowerCase != 'i' {
		return false
	}
	return slices.ContainsFunc(idKeys[:], func(key string) bool {
		return end >= len(key) && strings.EqualFold(string(text[end-len(key):]), key)
	})
}

// startsWithID takes what follows an id's key, in JSON, near-JSON, JSON within a string, or a query.
// It also returns how much of that it has dealt with.
func (s Set) startsWithID(text []byte) (found bool, length int) {
	const quotes, space = `\"'`, " \t\r\n\f"
	value := bytes.TrimLeft(bytes.TrimLeft(text, quotes), space)
	if len(value) > 0 && (value[0] == ':' || value[0] == '=') {
		value = bytes.TrimLeft(value[1:], space)
	}
	if end := endOfQuoted(value); end > 0 {
		id := value[1 : end-1]
		if value[0] == '"' {
			id, _ = jsontext.AppendUnquote(nil, value[:end]) // It reads as much as it can.
		}
		return s.isID(id), len(text) - len(value) + end
	}
	value = bytes.TrimLeft(value, quotes)
	bare := value
	if end := bytes.IndexAny(value, quotes+space+",;&}]"); end >= 0 {
		bare = value[:end]
	}
	unescaped, _ := url.QueryUnescape(string(bare)) // With a malformed escape it is "", which is no id.
	return s.isID(bare) || s.isID([]byte(unescaped)), len(text) - len(value) + len(bare)
}

// endOfQuoted returns the length of the quoted text at the start, or 0 if there is none.
func endOfQuoted(text []byte) int {
	if len(text) == 0 || text[0] != '"' && text[0] != '\'' {
		return 0
	}
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i + 1
		}
		if text[i] == '\\' && text[0] == '"' {
			i++
		}
	}
	return 0
}

func isSeparator(r rune) bool {
	switch r {
	case '"', '\'', '\\', ',', ':', ';', '&', '=', '?', '/', '<', '>', '(', ')', '{', '}', '[', ']':
		return true
	}
	return r <= ' '
}
