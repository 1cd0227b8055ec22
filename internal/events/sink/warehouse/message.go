package warehouse

// A field is one value of an event.
type field struct {
	path *path
	// raw is its JSON, and text the same without a string's quotes and escapes.
	raw, text string
	// column is the path's, or "" if that is not for this value.
	column string
	// isCopy says that this is one of an identify's context.traits, at the same place in its traits.
	isCopy bool
	// isRest says that raw has those members of the object at path which were not taken apart.
	isRest bool
}

func (f *field) isNull() bool { return f.raw[0] == 'n' }

func (f *field) isNumber() bool { return f.raw[0] == '-' || '0' <= f.raw[0] && f.raw[0] <= '9' }

// isPlain reports whether the value is a scalar in which JSON had nothing to escape.
func (f *field) isPlain() bool {
	return f.raw[0] != '{' && f.raw[0] != '[' && len(f.raw) <= len(f.text)+len(`""`)
}

// isDrift reports whether it is worth knowing that the field is in _extra. SDKs add two keys to every event.
func (f *field) isDrift() bool {
	return !f.path.isTopLevel() || f.path.key != "_metadata" && f.path.key != "integrations"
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
	if f.isNull() {
		rank += 10
	}
	return rank
}

// A message is an event, taken apart.
type message struct {
	layout *layout
	fields []field
	id     string
	// profileID is an identify's userId, or a group's groupId.
	profileID string
	// event is a track's name as an identifier.
	event                 string
	timestamp, receivedAt string
}

func (m *message) note(key, text string, d *Dialect) {
	switch key {
	case "messageId":
		m.id = text
	case "userId", "groupId":
		if profile := m.layout.profile; profile != nil && profile.key == key {
			m.profileID = text
		}
	case "timestamp":
		m.timestamp = text
	case "receivedAt":
		m.receivedAt = text
	case "event":
		if m.layout.table == tracksTable {
			m.event = d.Identifier(text)
		}
	}
}
