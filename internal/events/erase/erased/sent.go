package erased

import (
	"bytes"
	"net/url"
	"regexp"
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

// idValue finds what follows an id's key, in JSON, near-JSON, JSON within a string, or a query.
var idValue = regexp.MustCompile(`(?i)(?:user|anonymous|previous)_?id[\\"']*\s*[:=]?\s*(?:("(?:[^"\\]|\\.)*")|'([^']*)'|[\\"']*([^\\"'\s,;&}\]]+))`)

// isID takes a word for either kind of id.
func (s Set) isID(word []byte) bool { return s.has(User, word) || s.has(Anonymous, word) }

func (s Set) isIn(text []byte) bool {
	for rest := text; len(rest) > 0; {
		match := idValue.FindSubmatchIndex(rest)
		if match == nil {
			break
		}
		if s.isIDValue(rest, match) {
			return true
		}
		rest = rest[match[1]:]
	}
	for word := range bytes.FieldsFuncSeq(text, isSeparator) {
		if len(word) >= leastBareID && s.isID(word) {
			return true
		}
	}
	return false
}

// isIDValue takes a match of idValue.
func (s Set) isIDValue(text []byte, match []int) bool {
	switch {
	case match[2] >= 0:
		unquoted, _ := jsontext.AppendUnquote(nil, text[match[2]:match[3]]) // It reads as much as it can.
		return s.isID(unquoted)
	case match[4] >= 0:
		return s.isID(text[match[4]:match[5]])
	}
	bare := text[match[6]:match[7]]
	unescaped, _ := url.QueryUnescape(string(bare)) // With a malformed escape it is "", which is no id.
	return s.isID(bare) || s.isID([]byte(unescaped))
}

func isSeparator(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'\,:;&=?/<>(){}[]`, r) }
