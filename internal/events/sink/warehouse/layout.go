package warehouse

import "slices"

// Columns that no event has a key for.
const (
	eventColumn  = "event"
	loadedColumn = "uuid_ts"
	// ExtraColumn has the values that fit no other.
	ExtraColumn = "_extra"
	// TimesColumn has the time of each of a profile's traits.
	TimesColumn = "_trait_times"
)

// IsJSONColumn reports whether a column is one of the layout's own that hold JSON.
func IsJSONColumn(name string) bool { return name == ExtraColumn || name == TimesColumn }

// eventTextColumn has a track's name as it was sent.
const eventTextColumn = "event_text"

// The tables that have rules of their own.
const (
	identifiesTable = "identifies"
	tracksTable     = "tracks"
	GroupsTable     = "groups"
	UsersTable      = "users"
	// AccountsTable is not one of FixedTables: a schema may have something else by that name.
	AccountsTable = "accounts"
)

// A standardColumn is one that a table has from the start.
type standardColumn struct {
	name string
	kind Kind
	// key is the event's top-level key that fills it, if one does.
	key string
}

// A layout says how one type of event is stored.
type layout struct {
	table string
	// body is the key of the object whose members become columns without a prefix.
	body     string
	standard []standardColumn
	// profile is nil if the events keep none.
	profile *profileLayout
}

// A profileLayout says how one type of event keeps a table of profiles, which has each one's latest traits.
type profileLayout struct {
	table string
	// key is the event's top-level key that has the profile's id.
	key      string
	sections []section
}

// profileLayouts are by the table of the events. An account gets no context, which describes the member who
// sent the event, and would outlast that user's erasure.
var profileLayouts = map[string]*profileLayout{
	identifiesTable: {UsersTable, "userId", []section{inBody, inContext}},
	GroupsTable:     {AccountsTable, "groupId", []section{inBody}},
}

func newLayout(table, body string, own ...standardColumn) *layout {
	common := []standardColumn{
		{"id", Text, "messageId"},
		{"user_id", Text, "userId"},
		{"anonymous_id", Text, "anonymousId"},
		{"timestamp", Time, "timestamp"},
		{"original_timestamp", Time, "originalTimestamp"},
		{"sent_at", Time, "sentAt"},
		{"received_at", Time, "receivedAt"},
		{loadedColumn, Time, ""},
	}
	return &layout{table, body, slices.Concat(common, own, []standardColumn{{ExtraColumn, JSON, ""}}), profileLayouts[table]}
}

// layouts has a layout for each type of event. A table for one event name has that of tracks.
var layouts = map[string]*layout{
	"track":    newLayout(tracksTable, "properties", standardColumn{eventColumn, Text, ""}, standardColumn{eventTextColumn, Text, "event"}),
	"page":     newLayout("pages", "properties", standardColumn{"name", Text, "name"}),
	"screen":   newLayout("screens", "properties", standardColumn{"name", Text, "name"}),
	"identify": newLayout(identifiesTable, "traits"),
	"group":    newLayout(GroupsTable, "traits", standardColumn{"group_id", Text, "groupId"}),
	"alias":    newLayout("aliases", "traits", standardColumn{"previous_id", Text, "previousId"}),
}

// KeepsProfile reports whether events of a type update users or accounts.
func KeepsProfile(eventType string) bool {
	return layouts[eventType] != nil && layouts[eventType].profile != nil
}

var profileColumns = []standardColumn{
	{"id", Text, ""},
	{"received_at", Time, ""},
	{loadedColumn, Time, ""},
	{ExtraColumn, JSON, ""},
	{TimesColumn, JSON, ""},
}

// FixedTables are in every schema, whatever its events are called.
var FixedTables = []string{"aliases", GroupsTable, identifiesTable, "pages", "screens", tracksTable, UsersTable}

// IsFixed reports whether a table is one of FixedTables.
func IsFixed(table string) bool { return slices.Contains(FixedTables, table) }

func standardColumnsOf(table string) []standardColumn {
	if table == UsersTable || table == AccountsTable {
		return profileColumns
	}
	for _, l := range layouts {
		if l.table == table {
			return l.standard
		}
	}
	return layouts["track"].standard
}

func isStandard(columns []standardColumn, name string) bool {
	return slices.ContainsFunc(columns, func(c standardColumn) bool { return c.name == name })
}

func columnOf(columns []standardColumn, key string) string {
	for _, c := range columns {
		if c.key == key && key != "" {
			return c.name
		}
	}
	return ""
}

// secondTable names the table that an event fills besides its type's, or is "". event is its name as an identifier.
func (l *layout) secondTable(event string) string {
	switch {
	case l.profile != nil:
		return l.profile.table
	case l.table == tracksTable && !IsFixed(event):
		return event
	}
	return ""
}

func (l *layout) isPageOrScreen() bool { return l.table == "pages" || l.table == "screens" }
