// Package store puts checked events into the spool, less the repeats, and says when they are safe.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A Store makes checked events safe. It is this process's spool or, during an upgrade, its successor's.
type Store interface {
	// Down says why no event could be acknowledged now, or is nil.
	Down() *route.Error
	// Put makes the records durable. Those that are repeats are left out, and lose their Data.
	// The ticket is for Await. That of no records is 0.
	Put(records []spool.Record) (ticket uint64, refusal *route.Error)
	// Await returns nil once a Put's events are as safe as `ack` asks.
	Await(ticket uint64) *route.Error
}

// Sinks is what `ack: sinks` waits for.
type Sinks interface {
	// Down names a required sink that is failing, or is nil.
	Down() error
	// Await returns nil once every required sink has all records below seq.
	Await(seq uint64, timeout time.Duration) error
	// Overlooks reports whether Await(seq) would pass over an earlier record that a removed sink lacks.
	Overlooks(repeats []uint64, seq uint64) bool
	// IsForgotten reports whether a record was given up before any required sink had it.
	IsForgotten(seq uint64) bool
}

// An Observer sees the records of each Put.
type Observer interface {
	// Expect returns what to call if they become durable. Those that still have Data are numbered from first on.
	Expect(records []spool.Record) (stored func(first uint64))
}

// A Local is the Store of the process that has the data folder. It must be the only writer of
// its spool.
type Local struct {
	// Observer may be set before the first Put.
	Observer Observer

	spool      *spool.Log
	window     *window      // used only within spool.Append
	sinks      Sinks        // nil if a 200 does not wait for them
	ackTimeout atomic.Int64 // a time.Duration
}

// NewLocal rebuilds from the spool a duplicate window of that many events. sinks is nil unless a 200
// waits for them, which it does for as long as [Local.SetAckTimeout] says.
func NewLocal(log *spool.Log, windowSize int, sinks Sinks) (*Local, error) {
	s := &Local{spool: log, window: newWindow(windowSize), sinks: sinks}
	if err := s.window.rebuild(log); err != nil {
		return nil, fmt.Errorf("cannot read the spool: %w", err)
	}
	return s, nil
}

// SetAckTimeout limits how long Await waits for the sinks.
func (s *Local) SetAckTimeout(timeout time.Duration) { s.ackTimeout.Store(int64(timeout)) }

// Down implements Store.
func (s *Local) Down() *route.Error {
	if s.sinks == nil {
		return nil
	}
	if err := s.sinks.Down(); err != nil {
		return route.Errorf(http.StatusServiceUnavailable, "sink_down", "%v", err)
	}
	return nil
}

// A ticket has the number behind the last record that holds one of a Put's events. Above that it has
// the low bits of how many losses the spool knew of at the time.
const ticketEndBits = 52

// ticketOverlooked is for a Put that mixes new events with repeats which wait for a removed sink. No
// one number stands for both waits, so the client is asked to retry.
const ticketOverlooked = math.MaxUint64

var errOverlooked = route.Errorf(http.StatusServiceUnavailable, "sink_timeout", "a sink that was removed has yet to take the events that were sent before")

// Put implements Store.
func (s *Local) Put(records []spool.Record) (ticket uint64, refusal *route.Error) {
	p, err := s.put(records, s.sinks)
	if err != nil {
		return 0, Refusal(err)
	}
	if len(p.repeats) > 0 && s.sinks.Overlooks(p.repeats, p.end) {
		return ticketOverlooked, nil
	}
	return uint64(p.losses)<<ticketEndBits | p.end, nil
}

// PutFor is Put for an input, which follows the sinks by itself whatever `ack` says. It returns the
// number behind the last record that holds one of the events.
func (s *Local) PutFor(sinks Sinks, records []spool.Record) (end uint64, err error) {
	p, err := s.put(records, sinks)
	return p.end, err
}

// A placement is where a put has left its events.
type placement struct {
	end    uint64
	losses int
	// repeats has the numbers of their originals, if there are sinks to wait for.
	repeats []uint64
}

func (s *Local) put(records []spool.Record, sinks Sinks) (p placement, err error) {
	stored := func(uint64) {}
	if s.Observer != nil {
		stored = s.Observer.Expect(records)
	}
	var first uint64
	err = s.spool.Append(func(group *spool.Group) {
		first = group.NextSeq()
		s.window.forgetFrom(first)
		s.window.warm(records)
		for i := range records {
			r := &records[i]
			seq, repeat := s.window.find(&r.Tag)
			// An event that the spool has lost, or that was given up, is new again.
			if repeat && !group.IsLost(seq) && (sinks == nil || !sinks.IsForgotten(seq)) {
				r.Data = nil
				if sinks != nil {
					p.repeats = append(p.repeats, seq)
				}
			} else {
				seq = group.NextSeq()
				s.window.add(seq, r.Time, &r.Tag)
				add(group, r)
			}
			p.end = max(p.end, seq+1)
		}
		s.window.noteOldest()
		p.losses = group.Losses()
	})
	if err == nil {
		stored(first)
	}
	return p, err
}

// add marks a blocked event's block, which no archive may then join unread.
func add(group *spool.Group, r *spool.Record) {
	if event.Line(r.Data).IsBlocked() {
		group.AddMarked(*r)
	} else {
		group.Add(*r)
	}
}

var errLost = route.Errorf(http.StatusServiceUnavailable, "spool_failed", "the spool was damaged before the sinks had the events; send them again")

// Await implements Store. After a timeout the events stay in the spool and the window, so a retry
// waits for the same delivery.
func (s *Local) Await(ticket uint64) *route.Error {
	if s.sinks == nil {
		return nil
	}
	if ticket == ticketOverlooked {
		return errOverlooked
	}
	end := ticket & (1<<ticketEndBits - 1)
	if err := s.sinks.Await(end, time.Duration(s.ackTimeout.Load())); err != nil {
		return route.Errorf(http.StatusServiceUnavailable, "sink_timeout", "%v", err)
	}

	// A sink also gets past records that are lost. Any that were found since the Put may be these.
	losses := s.spool.Losses()
	sincePut := (uint64(len(losses)) - ticket>>ticketEndBits) % (1 << (64 - ticketEndBits))
	fresh := losses[len(losses)-min(len(losses), int(sincePut)):]
	if slices.ContainsFunc(fresh, func(lost spool.Gap) bool { return lost.From.Seq < end }) {
		return errLost
	}
	return nil
}

// RegisterMetrics adds the store's metrics.
func (s *Local) RegisterMetrics(r prometheus.Registerer) {
	promauto.With(r).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hotpath_ingest_duplicate_window_seconds", Help: "Age of the oldest event whose repeat would be dropped, or 0.",
	}, func() float64 { return s.window.covers(time.Now()).Seconds() })
}

// Refusal is what a client is told of an error of the spool.
func Refusal(err error) *route.Error {
	if errors.Is(err, spool.ErrFull) {
		return route.Errorf(http.StatusServiceUnavailable, "spool_full", "%v", err)
	}
	if inFile, ok := errors.AsType[*fs.PathError](err); ok {
		err = inFile.Err // The path is for the log, and not for clients.
	}
	return route.Errorf(http.StatusServiceUnavailable, "spool_failed", "cannot store events: %v", err)
}
