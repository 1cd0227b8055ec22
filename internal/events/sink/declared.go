package sink

// A Declared is an event or one of its values that is known beforehand, as from a tracking plan. A
// warehouse gives it a table and a column, however many names senders have invented.
type Declared struct {
	// Type is the event's, such as "track". If it is "", the value may be in an event of any type.
	Type string
	// Event is a track's name. If it is "", the value may be in any event of the type.
	Event string
	// Path leads to the value, as {"properties", "shipTo", "city"} does. It is empty for the event itself.
	Path []string
	Kind DeclaredKind
}

// A DeclaredKind chooses the type of a new column. With none, the first value does.
type DeclaredKind uint8

// The kinds of declared values. An array is text.
const (
	DeclaredText DeclaredKind = iota + 1
	DeclaredNumber
	DeclaredBoolean
	DeclaredTime
)
