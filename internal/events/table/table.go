// Package table is the one fixed table that Parquet files, ClickHouse and the view over JSON Lines
// share. It turns a stored line into a row, and a row back into the same event.
//
// The columns never depend on the events. Readers that infer them from a sample round numbers, drop
// late columns, and fail on keys that differ only in case.
package table

// A Kind is the type of a column.
type Kind uint8

// The kinds of column.
const (
	// Text is a JSON string's content. It is never empty, so that an empty userId cannot pass for a user.
	Text Kind = iota
	// Time is in UTC, to the millisecond.
	Time
	// JSON is any value but null, as it was written.
	JSON
)

// A Time column holds the years that every reader does. Spark 3 fails on an earlier time, and
// ClickHouse shows a later one as another.
const (
	FirstYear         = 1900
	LastYear          = 2299
	FirstMillis int64 = -2_208_988_800_000
	LastMillis  int64 = 10_413_791_999_999
)

// A Column is named after the top-level key whose value it holds.
type Column struct {
	Name string
	Kind Kind
}

// The positions of the columns.
const (
	MessageID = iota
	Type
	Event
	Name
	UserID
	AnonymousID
	GroupID
	PreviousID
	SourceName
	Timestamp
	ReceivedAt
	SentAt
	OriginalTimestamp
	Properties
	Traits
	Context
	Integrations
	// Extra is an object with every other top-level key, and any value that does not fit its column.
	Extra

	// Width is the number of columns.
	Width
)

// Columns are in the order that files and tables have them.
var Columns = [Width]Column{
	MessageID:         {"messageId", Text},
	Type:              {"type", Text},
	Event:             {"event", Text},
	Name:              {"name", Text},
	UserID:            {"userId", Text},
	AnonymousID:       {"anonymousId", Text},
	GroupID:           {"groupId", Text},
	PreviousID:        {"previousId", Text},
	SourceName:        {"sourceName", Text},
	Timestamp:         {"timestamp", Time},
	ReceivedAt:        {"receivedAt", Time},
	SentAt:            {"sentAt", Text},
	OriginalTimestamp: {"originalTimestamp", Text},
	Properties:        {"properties", JSON},
	Traits:            {"traits", JSON},
	Context:           {"context", JSON},
	Integrations:      {"integrations", JSON},
	Extra:             {"extra", JSON},
}

// byLength lists the columns whose names have each length, but for Extra: a key that is called "extra"
// is just another key.
var byLength = func() (lists [len("originalTimestamp") + 1][]int) {
	for i, column := range Columns[:Extra] {
		lists[len(column.Name)] = append(lists[len(column.Name)], i)
	}
	return lists
}()

// columnOf returns the position for a top-level key.
func columnOf(key []byte) int {
	if len(key) >= len(byLength) {
		return Extra
	}
	for _, i := range byLength[len(key)] {
		name := Columns[i].Name
		if name[0] == key[0] && name == string(key) {
			return i
		}
	}
	return Extra
}
