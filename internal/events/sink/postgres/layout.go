package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/segmentio/go-snakecase"
)

// Postgres's own limits, with room left where the sink needs some.
const (
	maxNameSize = 63
	// maxColumns leaves the standard columns their place among a table's 1,600, which count dropped ones.
	maxColumns = 1580
	// maxIDSize fits an index entry of 2,704 bytes.
	maxIDSize = 2600
	// maxRowSize is what properties, traits and context may take of a row's 8,160 bytes. The rest is
	// for the header and the standard columns.
	maxRowSize = 7600
)

// Columns that no event has a key for.
const (
	eventColumn  = "event"
	loadedColumn = "uuid_ts"
	extraColumn  = "_extra"
	timesColumn  = "_trait_times"
)

const (
	identifiesTable = "identifies"
	tracksTable     = "tracks"
	usersTable      = "users"
)

// A standardColumn is one that a table has from the start.
type standardColumn struct {
	name string
	typ  columnType
	// key is the event's top-level key that fills it, if one does.
	key string
}

// A layout says how one type of event is stored.
type layout struct {
	table string
	// body is the key of the object whose members become columns without a prefix.
	body     string
	standard []standardColumn
}

func newLayout(table, body string, own ...standardColumn) *layout {
	common := []standardColumn{
		{"id", textType, "messageId"},
		{"user_id", textType, "userId"},
		{"anonymous_id", textType, "anonymousId"},
		{"timestamp", timeType, "timestamp"},
		{"original_timestamp", timeType, "originalTimestamp"},
		{"sent_at", timeType, "sentAt"},
		{"received_at", timeType, "receivedAt"},
		{loadedColumn, timeType, ""},
	}
	return &layout{table, body, slices.Concat(common, own, []standardColumn{{extraColumn, jsonType, ""}})}
}

// layouts has a layout for each type of event. A table for one event name has that of tracks.
var layouts = map[string]*layout{
	"track":    newLayout(tracksTable, "properties", standardColumn{eventColumn, textType, ""}, standardColumn{"event_text", textType, "event"}),
	"page":     newLayout("pages", "properties", standardColumn{"name", textType, "name"}),
	"screen":   newLayout("screens", "properties", standardColumn{"name", textType, "name"}),
	"identify": newLayout(identifiesTable, "traits"),
	"group":    newLayout("groups", "traits", standardColumn{"group_id", textType, "groupId"}),
	"alias":    newLayout("aliases", "traits", standardColumn{"previous_id", textType, "previousId"}),
}

var usersColumns = []standardColumn{
	{"id", textType, ""},
	{"received_at", timeType, ""},
	{loadedColumn, timeType, ""},
	{extraColumn, jsonType, ""},
	{timesColumn, jsonType, ""},
}

var fixedTables = []string{"aliases", "groups", identifiesTable, "pages", "screens", tracksTable, usersTable}

func isFixed(table string) bool { return slices.Contains(fixedTables, table) }

// isEventTable reports whether an event's name, as an identifier, can be a table's.
func isEventTable(name string) bool { return name != "" && !isFixed(name) }

func standardColumnsOf(table string) []standardColumn {
	if table == usersTable {
		return usersColumns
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

// systemColumns are in every table, hidden.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

func (l *layout) isPageOrScreen() bool { return l.table == "pages" || l.table == "screens" }

// reserves reports whether no property or trait may fill a column. A page's name is not reserved,
// because SDKs send it as a property too.
func (l *layout) reserves(column string) bool {
	return column != "name" && isStandard(l.standard, column) || slices.Contains(systemColumns, column)
}

// identifier is the name of the table or column for some text. It has only a to z, digits and
// underscores, starts with no underscore, and may be empty.
func identifier(text string) string { return truncated(snakecase.Snakecase(text)) }

// truncated cuts a name as Postgres would.
func truncated(name string) string { return name[:min(len(name), maxNameSize)] }

// quoted is the only way by which a name gets into SQL.
func quoted(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
