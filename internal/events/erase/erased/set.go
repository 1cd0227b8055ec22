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

// OwnsSent is Owns for a body as a client sent it, and the envelope of its batch if it had one. If
// the body is not an event with a userId, their bytes are searched for the ids.
func (s Set) OwnsSent(body, envelope []byte) bool {
	if jsontext.Value(body).IsValid() {
		ids := event.Line(body).IDs()
		if s.Owns(ids) {
			return true
		}
		if len(ids.User) > 0 && !gjson.GetBytes(body, "batch").Exists() {
			return false
		}
	}
	return s.isIn(body) || s.isIn(envelope)
}

// A word shorter than this counts only as the value of an id's key. Otherwise, erasing the user 42
// would take every broken body with a price of 42.
const leastBareID = 8

// idValue finds what follows an id's key, in JSON, near-JSON, JSON within a string, or a query.
var idValue = regexp.MustCompile(`(?i)(?:user|anonymous|previous)_?id[\\"']*\s*[:=]?\s*(?:("(?:[^"\\]|\\.)*")|[\\"']*([^\\"'\s,;&}\]]+))`)

func (s Set) isIn(text []byte) bool {
	isID := func(word []byte) bool { return s.has(User, word) || s.has(Anonymous, word) }
	for rest := text; len(rest) > 0; {
		match := idValue.FindSubmatchIndex(rest)
		if match == nil {
			break
		}
		if match[2] >= 0 {
			unquoted, _ := jsontext.AppendUnquote(nil, rest[match[2]:match[3]]) // It reads as much as it can.
			if isID(unquoted) {
				return true
			}
		} else {
			bare := rest[match[4]:match[5]]
			unescaped, _ := url.QueryUnescape(string(bare))
			if isID(bare) || isID([]byte(unescaped)) {
				return true
			}
		}
		rest = rest[match[1]:]
	}
	for word := range bytes.FieldsFuncSeq(text, isSeparator) {
		if len(word) >= leastBareID && isID(word) {
			return true
		}
	}
	return false
}

func isSeparator(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'\,:;&=?/<>(){}[]`, r) }
