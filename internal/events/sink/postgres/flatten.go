package postgres

import (
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
)

// A field is one value of an event.
type field struct {
	path *path
	kind gjson.Type
	// raw is its JSON, and text the same without a string's quotes and escapes.
	raw, text string
	// column is the path's, or "" if that is not for this value.
	column string
}

// A message is an event, taken apart.
type message struct {
	layout *layout
	fields []field
	id     string
	userID string
	// event is a track's name as an identifier.
	event                 string
	timestamp, receivedAt string
}

// A flattener takes events apart.
type flattener struct {
	roots map[*layout]*path
	// holders has, for each column, the index of the field that fills it in the message in hand.
	holders map[string]int
	fields  []field
}

func newFlattener() *flattener {
	f := &flattener{roots: map[*layout]*path{}, holders: map[string]int{}}
	for _, l := range layouts {
		f.roots[l] = &path{layout: l}
	}
	return f
}

// flatten takes a stored line apart. Its error says why no table can ever hold the event.
func (f *flattener) flatten(line string) (*message, error) {
	event := gjson.Parse(withoutNUL(line))
	m := &message{layout: layouts[event.Get("type").Str]}
	if m.layout == nil {
		return nil, fmt.Errorf("there is no table for events of type %.40q", event.Get("type").Raw)
	}
	clear(f.holders)
	f.fields = f.fields[:0]
	root := f.roots[m.layout]
	event.ForEach(func(key, value gjson.Result) bool {
		// The table and the schema stand for these two.
		if key.Str != "type" && key.Str != "sourceName" {
			m.note(key.Str, value.Str)
			f.add(root.child(key.Str), value)
		}
		return true
	})
	m.fields = append(m.fields, f.fields...)
	return m, m.checkKeys()
}

func (m *message) note(key, text string) {
	switch key {
	case "messageId":
		m.id = text
	case "userId":
		m.userID = text
	case "timestamp":
		m.timestamp = text
	case "receivedAt":
		m.receivedAt = text
	case "event":
		if m.layout.table == tracksTable {
			m.event = identifier(text)
		}
	}
}

func (m *message) checkKeys() error {
	switch {
	case m.id == "":
		return errors.New("the event has no messageId")
	case len(m.id) > maxIDSize:
		return fmt.Errorf("the messageId has %d bytes, and a primary key may have %d", len(m.id), maxIDSize)
	case m.identifiesUser() && len(m.userID) > maxIDSize:
		return fmt.Errorf("the userId has %d bytes, and the primary key of users may have %d", len(m.userID), maxIDSize)
	}
	return nil
}

func (m *message) identifiesUser() bool { return m.layout.table == "identifies" && m.userID != "" }

// times returns the timestamp and the receivedAt, which ingest writes in one format.
func (m *message) times() (timestamp, receivedAt time.Time) {
	timestamp, _ = time.Parse(time.RFC3339, m.timestamp)
	receivedAt, _ = time.Parse(time.RFC3339, m.receivedAt)
	return timestamp, receivedAt
}

func (f *flattener) add(p *path, value gjson.Result) {
	if !value.IsObject() {
		f.addField(p, value, p.column)
		return
	}
	if !p.flattens {
		f.addField(p, value, "")
		return
	}
	empty := true
	value.ForEach(func(key, member gjson.Result) bool {
		empty = false
		f.add(p.child(key.Str), member)
		return true
	})
	if empty && !p.isTopLevel() {
		f.addField(p, value, "")
	}
}

func (f *flattener) addField(p *path, value gjson.Result, column string) {
	next := field{path: p, kind: value.Type, raw: value.Raw, text: value.Raw, column: column}
	if value.Type == gjson.String {
		next.text = value.Str
	}
	// Queries take user_id or else anonymous_id, so an id that identifies nobody must leave NULL.
	if p.isID() && value.Str == "" {
		next.column = ""
	}

	if i, taken := f.holders[next.column]; taken {
		holder := &f.fields[i]
		if p.layout.isPageOrScreen() && holder.repeats(&next) {
			return
		}
		if next.rank() < holder.rank() {
			holder.column = ""
		} else {
			next.column = ""
		}
	}
	if next.column != "" {
		f.holders[next.column] = len(f.fields)
	}
	f.fields = append(f.fields, next)
}

// repeats reports whether one field is a page's name or category, and the other an SDK's copy of it.
func (f *field) repeats(other *field) bool {
	return f.raw == other.raw && (f.path.section == inEnvelope || other.path.section == inEnvelope)
}

// rank decides which of an event's fields gets a column that several are named for: the lowest, and
// among equals the first.
func (f *field) rank() int {
	rank := 2 * int(f.path.section)
	if f.path.renamed {
		rank++
	}
	if f.kind == gjson.Null {
		rank += 10
	}
	return rank
}
