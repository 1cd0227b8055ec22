// Package backfill sends files of past events to a server, as `hotpath send` does.
package backfill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

const (
	batchBytes, batchEvents = 475_000, 2500
	requestTimeout          = time.Minute
)

// Options say where events go, and whom to tell how it is going.
type Options struct {
	// URL is that of the batch route.
	URL config.URL
	// Key is the write key for all events. Without it, each has the key of its sourceName in Keys.
	Key  string
	Keys map[string]string
	// RetryFor is how long one batch is tried.
	RetryFor time.Duration
	// DryRun reads and judges the files, and sends nothing.
	DryRun bool

	Stdin io.Reader
	// Progress is told of the files' bytes as they are read.
	Progress func(bytes int)
	Bad      func(at Place, reason string)
	Retrying func(cause error)
}

// A Place is where an event begins.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// A Summary counts what became of the events.
type Summary struct {
	// Sent includes those that the server knew already.
	Sent, Bad, Retries int
}

// A run has one batch out at a time, which keeps the events in the order of the files.
type run struct {
	Options
	Summary
	client   *post.Client
	preparer preparer
	batch    []entry
	size     int
}

type entry struct {
	line event.Line
	at   Place
}

// Send sends the files in turn. It goes on past bad lines and damaged files, and stops with an
// error only if the server cannot be made to take events.
func Send(ctx context.Context, files []string, o Options) (Summary, error) {
	r := &run{Options: o, client: post.NewClient(o.URL, nil, requestTimeout)}
	defer r.client.Close()
	if o.Key == "" {
		r.preparer.keys = o.Keys
	}
	for _, name := range files {
		if err := r.sendFile(ctx, name); err != nil {
			return r.Summary, err
		}
	}
	err := r.flush(ctx)
	return r.Summary, err
}

func (r *run) bad(at Place, reason string) {
	r.Summary.Bad++
	r.Options.Bad(at, reason)
}

func (r *run) sendFile(ctx context.Context, name string) error {
	in := r.Stdin
	if name != Stdin {
		file, err := os.Open(name)
		if err != nil {
			r.bad(Place{name, 1}, err.Error())
			return nil
		}
		defer file.Close()
		in = file
	}
	in, err := text(counted{in, r.Progress})
	if err != nil {
		r.bad(Place{name, 1}, "cannot read the file: "+err.Error())
		return nil
	}
	items := newSplitter(in)
	for ordinal := 0; ; ordinal++ {
		it, err := items.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if ctx.Err() != nil {
			break
		} else if err != nil {
			r.bad(Place{name, items.line}, "cannot read on from here: "+err.Error())
			return nil
		}
		at := Place{name, it.line}
		if line, reason := r.preparer.prepare(it, ordinal); reason != "" {
			r.bad(at, reason)
		} else if err := r.add(ctx, entry{line, at}); err != nil {
			return err
		}
	}
	if len(r.batch) > 0 {
		return stopped(r.batch[0].at, errInterrupted)
	}
	return stopped(Place{name, items.line}, errInterrupted)
}

var errInterrupted = errors.New("interrupted")

func stopped(at Place, cause error) error {
	return fmt.Errorf("%w\nall before %v is sent; the server drops repeats, so the same command may be run again", cause, at)
}

func (r *run) add(ctx context.Context, e entry) error {
	if len(r.batch) == batchEvents || r.size+len(e.line) > batchBytes {
		if err := r.flush(ctx); err != nil {
			return err
		}
	}
	r.batch, r.size = append(r.batch, e), r.size+len(e.line)+1
	return nil
}

func (r *run) flush(ctx context.Context) error {
	batch := r.batch
	r.batch, r.size = nil, 0
	if r.DryRun || len(batch) == 0 {
		r.Sent += len(batch)
		return nil
	}
	return r.send(ctx, batch)
}
