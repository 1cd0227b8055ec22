package deliver

import (
	"context"
	"fmt"
	"time"
)

// skipPatience is how long a skip waits for an attempt in flight to end.
const skipPatience = 25 * time.Second

type skipRequest struct {
	messageID string
	result    chan<- skipResult
}

type skipResult struct {
	file string
	err  error
}

// Skip sets aside the event that blocks a sink, or else its replay. A messageID that is not empty
// must be that event's.
func (s *Service) Skip(ctx context.Context, sink, messageID string) (SkipReply, error) {
	p, err := s.pipelineOf(sink)
	if err != nil {
		return SkipReply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, skipPatience)
	defer cancel()
	notBlocked := explain(ErrNotBlocked, "no single event blocks the sink %s, so nothing was skipped; see `hotpath status`", p.name())
	for _, w := range p.workers() {
		moved, blockedBy := w.ledger.Progress().Moved, w.trouble.get().BlockedBy
		switch {
		case blockedBy == "":
		case messageID == "" || messageID == blockedBy:
			file, err := requestSkip(ctx, w, blockedBy, moved)
			return SkipReply{MessageID: blockedBy, File: file}, err
		default:
			notBlocked = explain(ErrNotBlocked, "the sink %s is blocked by %.100q, not by %.100q, so nothing was skipped", p.name(), blockedBy, messageID)
		}
	}
	return SkipReply{}, notBlocked
}

var errNoLongerBlocked = explain(ErrNotBlocked, "that event no longer blocks the sink, so nothing was skipped; see `hotpath status`")

// requestSkip has the worker skip an event between two attempts, unless it moves on first.
func requestSkip(ctx context.Context, w *worker, blockedBy string, moved <-chan struct{}) (file string, err error) {
	result := make(chan skipResult, 1)
	select {
	case w.skips <- skipRequest{blockedBy, result}:
	case <-moved:
		return "", errNoLongerBlocked
	case <-w.done:
		return "", ErrStopping
	case <-ctx.Done():
		return "", fmt.Errorf("nothing was skipped, since the sink is in the middle of an attempt: %w", ctx.Err())
	}
	select {
	case r := <-result:
		return r.file, r.err
	case <-ctx.Done():
		return "", fmt.Errorf("the event is still being set aside: %w", ctx.Err())
	}
}
