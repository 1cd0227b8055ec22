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
	f, err := s.feedOf(sink)
	if err != nil {
		return SkipReply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, skipPatience)
	defer cancel()
	notBlocked := explain(ErrNotBlocked, "no single event blocks the sink %s, so nothing was skipped; see `hotpath status`", f.name())
	for _, l := range []*loop{f.own, f.replay.Load()} {
		if l == nil {
			continue
		}
		p := l.progress.get()
		switch {
		case p.blockedBy == "":
		case messageID == "" || messageID == p.blockedBy:
			file, err := l.requestSkip(ctx, &p)
			return SkipReply{MessageID: p.blockedBy, File: file}, err
		default:
			notBlocked = explain(ErrNotBlocked, "the sink %s is blocked by %.100q, not by %.100q, so nothing was skipped", f.name(), p.blockedBy, messageID)
		}
	}
	return SkipReply{}, notBlocked
}

var errNoLongerBlocked = explain(ErrNotBlocked, "that event no longer blocks the sink, so nothing was skipped; see `hotpath status`")

// requestSkip has the loop skip the event that blocked it at p, between two attempts.
func (l *loop) requestSkip(ctx context.Context, p *progressState) (file string, err error) {
	result := make(chan skipResult, 1)
	select {
	case l.skips <- skipRequest{p.blockedBy, result}:
	case <-p.moved:
		return "", errNoLongerBlocked
	case <-l.done:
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

func (l *loop) skip(request skipRequest, b *batch) {
	blocked := l.blocked
	if blocked == nil || blocked.messageID() != request.messageID {
		request.result <- skipResult{err: errNoLongerBlocked}
		return
	}
	file, err := l.setAside(&Refused{Line: blocked.Line, Reason: fmt.Sprintf("skipped by the operator: %v", blocked.Err)})
	if err == nil {
		blocked.Drop()
		b.pending--
		l.blocked, l.failures, l.notBefore = nil, 0, time.Time{}
		l.progress.update(func(s *progressState) { s.blockedBy = "" })
	}
	request.result <- skipResult{file, err}
}
