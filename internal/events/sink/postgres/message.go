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

// isPlain reports whether the value is a scalar that JSON did not have to escape, and so COPY need not.
func (f *field) isPlain() bool { return f.kind != gjson.JSON && len(f.raw) <= len(f.text)+len(`""`) }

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

func (m *message) identifiesUser() bool { return m.layout.table == identifiesTable && m.userID != "" }

// times returns the timestamp and the receivedAt, which ingest writes in one format.
func (m *message) times() (timestamp, receivedAt time.Time) {
	timestamp, _ = time.Parse(time.RFC3339, m.timestamp)
	receivedAt, _ = time.Parse(time.RFC3339, m.receivedAt)
	return timestamp, receivedAt
}
