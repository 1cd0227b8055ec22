package backfill

import (
	"context"
	"fmt"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

const (
	batchBytes, batchEvents = 475_000, 2500
	requestTimeout          = time.Minute
)

// SendOptions say where events go, and whom to tell how it is going.
type SendOptions struct {
	ReadOptions
	// URL is that of the batch route.
	URL config.URL
	// Key is the write key for all events. Without it, each has the key of its sourceName in Keys.
	Key  string
	Keys map[string]string
	// RetryFor is how long one batch is tried.
	RetryFor time.Duration
	Retrying func(cause error)
	// DryRun reads and judges the files, and sends nothing.
	DryRun bool
}

// A SendSummary counts what became of the events.
type SendSummary struct {
	// Sent includes the Duplicates, which the server knew already.
	Sent, Duplicates, Bad, Retries int
}

// A sender has one batch out at a time, which keeps the events in the order of the files.
type sender struct {
	SendOptions
	summary SendSummary
	reader  *reader
	client  *post.Client
	batch   []entry
	size    int
	scratch []byte
}

type entry struct {
	line event.Line
	at   Place
}

// Send sends the files in turn. It goes on past bad lines and damaged files, and stops with an
// error only if the server cannot be made to take events.
func Send(ctx context.Context, in *Inputs, o SendOptions) (SendSummary, error) {
	s := &sender{SendOptions: o, client: post.NewClient(o.URL, nil, requestTimeout)}
	defer s.client.Close()
	s.reader = newReader(o.ReadOptions, func(r *record) error { return s.add(ctx, r) })
	err := s.reader.readAll(ctx, in)
	if err == nil {
		err = s.flush(ctx)
	}
	s.summary.Bad = s.reader.bad
	if err == nil {
		return s.summary, nil
	}
	unsent := s.reader.record.at
	if len(s.batch) > 0 {
		unsent = s.batch[0].at
	}
	return s.summary, fmt.Errorf("%w\nall before %v is sent; the server drops repeats, so the same command may be run again", err, unsent)
}

func (s *sender) add(ctx context.Context, r *record) error {
	line, reason := s.prepare(r)
	if reason != "" {
		s.reader.report(r.at, reason)
		return nil
	}
	if len(s.batch) == batchEvents || s.size+len(line) > batchBytes {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	s.batch = append(s.batch, entry{line, r.at})
	s.size += len(line) + 1
	return nil
}

// flush keeps the batch if it fails, which tells how far the run came.
func (s *sender) flush(ctx context.Context) error {
	if s.DryRun || len(s.batch) == 0 {
		s.summary.Sent += len(s.batch)
	} else if err := s.send(ctx, s.batch); err != nil {
		return err
	}
	s.batch, s.size = nil, 0
	return nil
}
