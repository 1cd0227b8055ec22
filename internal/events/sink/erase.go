package sink

import (
	"context"
	"time"

	"hotpath/internal/events/people"
)

// An Eraser is a sink from which users can be erased. An archive is not one: it is rewritten.
type Eraser interface {
	people.Source
	// Erase deletes the selected events. Its cost grows with the number of events plus that of ids.
	Erase(ctx context.Context, s Selection) (Erasure, error)
	// Count returns what Erase would, and deletes nothing.
	Count(ctx context.Context, s Selection) (Erasure, error)
}

// A Selection says whose events are meant.
type Selection struct {
	// Users selects by userId and previousId.
	Users []string
	// Anonymous selects, by anonymousId and previousId, among the events with no userId. So does Shared,
	// but only those received before SharedBefore. Both have a long id as erased.Shorten gives it.
	Anonymous, Shared []string
	SharedBefore      time.Time
	// Placeholders count as no userId.
	Placeholders people.Placeholders
}

// An Erasure is what an [Eraser] or a [Pruner] has deleted or found.
type Erasure struct {
	// Events counts each event once, however many rows it has.
	Events int64
	// Files counts those that held any, where the sink keeps files.
	Files int
	// Rows has the number of rows in each table that was searched, by the table's quoted name.
	Rows map[string]int64
	// Skipped names the tables beside those, which are somebody else's.
	Skipped []string
	// Remains says what the destination keeps of deleted rows.
	Remains string
	// HasHashedUsers says that some userId there is 64 hex digits, as a privacy rule makes them.
	HasHashedUsers bool
	// OtherWriters names the other hosts on which the destination has seen Hotpath.
	OtherWriters []string
	// Statement comes with an error, if the operator must run it in the sink's place.
	Statement string
}

// A DeletionRequester is a sink that may be able to ask its destination to delete a user. Whether that
// is done, and when, is up to the destination.
type DeletionRequester interface {
	CanRequestDeletion() bool
	RequestDeletion(ctx context.Context, userID string) error
}
