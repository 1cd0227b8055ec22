package event

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"hotpath/internal/platform/rawjson"
)

// A Line is a stored event.
type Line []byte

func (l Line) get(key string) string { return gjson.GetBytes(l, key).String() }

// Source is the event's sourceName.
func (l Line) Source() string {
	// Ingest writes it last, which saves reading the whole line.
	rest, endsInText := bytes.CutSuffix(l, []byte(`"}`))
	start := bytes.LastIndexByte(rest, '"') + 1
	if endsInText && bytes.HasSuffix(rest[:start], []byte(`,"sourceName":"`)) && bytes.IndexByte(rest[start:], '\\') < 0 {
		return string(rest[start:])
	}
	return l.get("sourceName")
}

// Key is what keeps one user's events together: the userId, else the anonymousId.
// It may share the line's memory.
func (l Line) Key() []byte {
	var anonymous []byte
	for key, id := range rawjson.Members([]byte(l)) {
		switch {
		case id[0] != '"' || len(id) <= len(`""`):
		case string(key) == `"userId"`:
			return value(id).text()
		case string(key) == `"anonymousId"`:
			anonymous = value(id).text()
		}
	}
	return anonymous
}

// A Filter chooses events. Each list that is not empty must have a match.
type Filter struct {
	Sources []string
	Types   []string
	// Names match a track's event, and the name of any other type.
	Names []string
	// Users match the userId or the anonymousId.
	Users []string
}

// Matches reports whether the filter lets l through.
func (f *Filter) Matches(l Line) bool { return f.matches(l.get) }

// MatchesRejected is Matches for a body that was not stored. It goes by whatever can be read of it,
// and by the source and the route's type, which a stored event would have been given.
func (f *Filter) MatchesRejected(body []byte, source, routeType string) bool {
	return f.matches(func(key string) string {
		switch key {
		case "sourceName":
			return source
		case "type":
			return cmp.Or(strings.ToLower(Line(body).get(key)), routeType)
		}
		return Line(body).get(key)
	})
}

func (f *Filter) matches(get func(key string) string) bool {
	has := func(wanted []string, key string) bool { return len(wanted) == 0 || slices.Contains(wanted, get(key)) }
	if !has(f.Types, "type") || !has(f.Sources, "sourceName") || !has(f.Users, "userId") && !has(f.Users, "anonymousId") {
		return false
	}
	if len(f.Names) > 0 && get("type") == "track" {
		return has(f.Names, "event")
	}
	return has(f.Names, "name")
}
