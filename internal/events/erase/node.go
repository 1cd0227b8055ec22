package erase

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
)

// A Node is a data folder, reached through its server or, if none runs, directly.
type Node interface {
	// Apply merges changes into the list of erased ids, and waits a while for the sinks to heed it.
	Apply(ctx context.Context, changes *erased.List) (Applied, error)
	// Search reads on in the spool for a while.
	Search(ctx context.Context, search Search) (Found, error)
}

// Applied is the reply of POST /api/erased.
type Applied struct {
	// Sinks has those that the node delivers to, and Busy those of them that may still write erased events.
	Sinks []string `json:"sinks"`
	Busy  []string `json:"busy"`
	// Locations has each sink's URL without its secrets, by name. Only a running server knows them.
	Locations map[string]string `json:"locations,omitempty"`
	// RejectedFiles has the names in data_dir/rejected that the server writes to no more.
	RejectedFiles []string `json:"rejected_files"`
}

// A Search is the body of POST /api/erased/search.
type Search struct {
	IDs IDs `json:",embed"` //nolint:staticcheck // The linter does not know this option of the JSON package.
	// From is the number of the first record to read.
	From uint64 `json:"from"`
}

// Found is its answer. It covers records that the list hides already.
type Found struct {
	Events int64 `json:"events"`
	// Latest is the last receivedAt among them.
	Latest time.Time `json:"latest,omitzero"`
	// Devices has the anonymousIds of each userId that was found, which may be none.
	Devices map[string][]string `json:"devices"`
	// Next is where to go on. Done says that it was the spool's end.
	Next uint64 `json:"next"`
	Done bool   `json:"done"`
	// Damaged says that records could not be read. A server need not say so, since it keeps a copy of them.
	Damaged bool `json:"-"`
}

// callTime is how long one call of a Node works or waits, which is well within an admin client's patience.
const callTime = 10 * time.Second

// SearchSpool is [Node.Search] for the process that has the spool.
func SearchSpool(ctx context.Context, log spool.Readable, search Search) (Found, error) {
	const recordsBetweenChecks = 1024
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	head, _ := log.Head()
	reader := log.NewReader(spool.Position{Seq: search.From})
	defer reader.Close()

	var found Found
	wanted := search.IDs.set()
	seen := newDevices(search.IDs.Users, func(id string) []string { return []string{id} })
	for read := 1; read%recordsBetweenChecks != 0 || ctx.Err() == nil; read++ {
		entry, ok, err := reader.Next(head)
		if gap, isGap := errors.AsType[*spool.Gap](err); isGap {
			found.Damaged = found.Damaged || !gap.Expired
			continue
		}
		if err != nil {
			return Found{}, fmt.Errorf("cannot read the spool: %w", err)
		}
		if !ok {
			found.Done = true
			break
		}
		ids := event.Line(entry.Data).IDs()
		if wanted.Owns(ids) {
			seen.notice(ids)
			found.Events++
			found.Latest = latest(found.Latest, time.UnixMilli(entry.Time).UTC())
		}
	}
	found.Devices = seen.all()
	found.Next = reader.Position().Seq
	return found, nil
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
