package sink

import "context"

// An Eraser is a sink from which users can be erased. An archive is not one: it is rewritten.
type Eraser interface {
	// AnonymousIDs returns, by userId, the anonymousIds that these users have used and the
	// previousIds of their aliases.
	AnonymousIDs(ctx context.Context, userIDs []string) (map[string][]string, error)
	// Erase deletes the events of these users, and those with no userId under these anonymousIds.
	Erase(ctx context.Context, userIDs, anonymousIDs []string) (Erasure, error)
	// Count returns what Erase would, and deletes nothing.
	Count(ctx context.Context, userIDs, anonymousIDs []string) (Erasure, error)
}

// An Erasure is what an [Eraser] has deleted or found.
type Erasure struct {
	// Events counts each event once, however many rows it has.
	Events int64
	// Rows has the number of rows in each table that was searched, by the table's quoted name.
	Rows map[string]int64
	// Skipped names the tables beside those, which are somebody else's.
	Skipped []string
	// Remains says what the destination keeps of deleted rows.
	Remains string
}
