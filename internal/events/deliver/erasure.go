package deliver

import (
	"bytes"
	"context"
	"slices"
	"time"

	"hotpath/internal/events/spool"
)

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

// adoptErasures takes up the latest list of erased ids. The sink must be empty.
func (l *loop) adoptErasures() {
	list := l.service.erased.List()
	if l.erased.Load() == list {
		return
	}
	l.checkedFrom, _ = l.service.spool.Head()
	l.checkedAfter = time.Now().UnixMilli()
	if l.blocked != nil { // That event may be gone now.
		l.blocked, l.failures, l.notBefore = nil, 0, time.Time{}
		l.progress.update(func(s *progressState) { s.blockedBy = "" })
	}
	l.erased.Store(list)
}

// missesErasure reports whether ids have been erased since the batch was begun.
func (l *loop) missesErasure() bool { return l.erased.Load() != l.service.erased.List() }

// isErased keeps a record from the sink. It still counts towards its batch's range and name, so that a
// batch which is repeated after a crash and an erasure is known for the same one.
// The list may have only what the sink's rules make of an id, so edited is asked about too.
func (l *loop) isErased(entry *spool.Entry, edited []byte) bool {
	list := l.erased.Load()
	if list.IsEmpty() {
		return false
	}
	return list.Hides(entry.Data, entry.Time) || !bytes.Equal(edited, entry.Data) && list.Hides(edited, entry.Time)
}

// mayHoldErased is false for a block whose events intake has all checked against the loop's list.
// The time covers a request that was under way as the list changed, and the position a clock that
// was set back.
func (l *loop) mayHoldErased(block *spool.Block) bool {
	if l.erased.Load().IsEmpty() {
		return false
	}
	return block.From.Before(l.checkedFrom) || block.Earliest <= l.checkedAfter
}

// dropBatch empties the sink, so that its batch can be read again.
func (l *loop) dropBatch() error {
	if err := l.retry(func() error { return l.reopen(l.format) }); err != nil {
		return err
	}
	return errStartOver
}

// AwaitErasure waits until no sink can write an event that the list of erased ids now hides. If ctx
// ends first, it returns the sinks that are still in an attempt from before.
func (s *Service) AwaitErasure(ctx context.Context) (busy []string) {
	s.mu.Lock()
	s.announceReplan()
	s.mu.Unlock()

	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for {
		busy = nil
		for _, f := range s.allFeeds() {
			if slices.ContainsFunc([]*loop{f.own, f.replay.Load()}, mayWriteErased) {
				busy = append(busy, f.name())
			}
		}
		if len(busy) == 0 {
			return nil
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			return busy
		}
	}
}

func mayWriteErased(l *loop) bool {
	if l == nil {
		return false
	}
	select {
	case <-l.done:
		return false
	default:
		return l.missesErasure()
	}
}
