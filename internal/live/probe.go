package live

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// probeInterval is the time between probes of a source that answers. One that does not is probed
// every second.
const probeInterval = 5 * time.Second

// A probe is the result of asking a pattern's source for any document, to see whether it answers.
// What viewers ask for cannot show that, as their names may be made up, or there may be no viewers.
type probe struct {
	confirmed time.Time // when it last answered; before that, the start
	problem   *Problem
}

// probeReader reads the document whose parameters are all 0. It need not exist.
func (e *entry) probeReader() Reader {
	return e.source.Reader(Scope{Parameters: e.pattern.parameters}.Sample("0"))
}

// probeWhileUnread probes for as long as no loaded document shows how the source is doing.
func (e *entry) probeWhileUnread() {
	reader := e.probeReader()
	noteFirst := sync.OnceFunc(func() { close(e.firstProbe) })
	for {
		if e.summarize().loaded == 0 {
			_, err := e.read(reader, e.recordProbe)
			e.recordProbe(err)
		} else {
			e.probed.Store(&probe{confirmed: time.Now()})
			e.readLog.recovered(e.Name)
		}
		noteFirst()
		pause := probeInterval
		if e.probed.Load().problem != nil {
			pause = time.Second
		}
		select {
		case <-e.ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (e *entry) recordProbe(err error) {
	if e.ctx.Err() != nil {
		return
	}
	if err == nil || !isOutage(reasonFor(err)) {
		e.hasAnswered.Store(true)
		e.probed.Store(&probe{confirmed: time.Now()})
		e.readLog.recovered(e.Name)
		return
	}
	last := e.probed.Load()
	problem := e.newProblem(e.Name, err).following(last.problem)
	e.probed.Store(&probe{confirmed: last.confirmed, problem: problem})
	e.readLog.failed(problem)
}

// Try reads the source once, without a server. A named document must be one that could be served.
// Of a pattern, the source must answer. A channel must take a subscription, and a
// jwks_url must give keys.
func (d *DocumentConfig) Try(ctx context.Context, clients *Clients) error {
	e, err := (&Live{log: slog.New(slog.DiscardHandler), clients: clients}).openEntry(ctx, *d)
	if err != nil {
		return err
	}
	defer e.stop()
	// Each of the read, its alarm and the channel reports once, and the first failure decides.
	results := make(chan error, 3)
	expected := 1
	e.spawn(func() { results <- e.tryRead(func(err error) { results <- err }) })
	if announcer, ok := e.source.(Announcer); ok {
		expected++
		e.spawn(func() { announcer.Announce(e.ctx, &firstResult{results: results}) })
	}
	for range expected {
		select {
		case err = <-results:
		case <-ctx.Done():
			err = errTimeout
		}
		if err != nil {
			return e.newProblem(e.Name, err)
		}
	}
	return nil
}

func (e *entry) tryRead(overdue func(error)) error {
	if e.keys != nil {
		e.keys.Await("")
		if err := e.keys.Err(); err != nil {
			return fmt.Errorf("jwks_url: %w", err)
		}
	}
	if e.pattern != nil {
		_, err := e.read(e.probeReader(), overdue)
		if err != nil && isOutage(reasonFor(err)) {
			return err
		}
		return nil
	}
	raw, err := e.read(e.source.Reader(nil), overdue)
	if err != nil {
		return err
	}
	body, err := normalize(raw)
	if err != nil {
		return err
	}
	_, err = rankOf(body, e.VersionField)
	return err
}

// firstResult is a Listener that passes on whether the first attempt to listen worked.
type firstResult struct {
	results chan<- error
	sent    bool
}

func (*firstResult) Heard(string) {}

func (f *firstResult) Listening(err error) {
	if !f.sent {
		f.sent = true
		f.results <- err
	}
}
