package sink

import (
	"context"
	"errors"
	"time"
)

// MaxListSize bounds the list of erased ids as a sink keeps it.
const MaxListSize = 256 << 20

// A ListKeeper is a [BackEnd] that keeps the list of erased ids at its destination, so that all who
// write there obey the same one. Package erase/mirror does the looking and the merging.
type ListKeeper interface {
	// OpenList touches no network.
	OpenList(ctx context.Context, o OpenOptions) (ListStore, error)
}

// A ListStore holds a list as bytes, of which the first 64 tell any two lists apart. It gets one call
// at a time, and limits each wait by itself.
type ListStore interface {
	// Read returns the stored list, but without its parts if its version is still known.
	Read(ctx context.Context, known string) (StoredList, error)

	// Write stores a list in place of the version over, and returns the new version. If another has
	// been written since, it either gives [ErrListChanged], or keeps both as parts.
	Write(ctx context.Context, over string, list []byte) (version string, err error)

	// Deadline is how long a Send may go on after the last Read, and so how long an erasure waits
	// before it searches. It is zero if Send itself checks [Request.ListVersion] as it commits, in a
	// way that Write or the erasure waits for.
	Deadline() time.Duration

	Close()
}

// A StoredList is what a destination has. Its Version is "" if that is nothing.
type StoredList struct {
	Version string
	// Parts are each a whole list, and are to be merged.
	Parts [][]byte
}

var (
	// ErrListChanged means that the stored list is not of the version that the caller had.
	ErrListChanged = errors.New("the list of erased ids has changed")
	// ErrListDenied means that the login has no right to the list. Sending goes on without it.
	ErrListDenied = errors.New("access is denied")
)
