package input

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/platform/backoff"
)

// An input is one set of an input's settings, running. It has one session after another until it is retired.
type input struct {
	service   *Service
	config    Config
	connector *kafka.Connector
	log       *slog.Logger
	counts    *counts

	// reading ends when it is retired.
	reading context.Context
	retire  context.CancelFunc
	// isStopping says that the node stops, and itself limits the wait for the sinks.
	isStopping atomic.Bool
	// storing is shared by the writes to the spool, each of which looks at reading first.
	storing sync.RWMutex
	done    chan struct{}

	// session is nil between two.
	session atomic.Pointer[session]
	failure atomic.Pointer[failure]
}

// counts go on across a reload.
type counts struct{ read, rejected, lost atomic.Int64 }

// A failure is an input's last.
type failure struct {
	err    error
	at     time.Time
	isOver bool
}

// start waits for the inputs before it, since one of them may be the same member of the same group.
func (in *input) start(after []*input) {
	in.reading, in.retire = context.WithCancel(in.service.halted)
	in.done = make(chan struct{})
	go func() {
		defer close(in.done)
		for _, old := range after {
			<-old.done
		}
		in.run()
	}()
}

func (in *input) run() {
	retries := backoff.Policy{First: 250 * time.Millisecond, Max: 4 * time.Second}
	for failures := 0; in.reading.Err() == nil; failures++ {
		err := in.runSession()
		if err == nil {
			return
		}
		if !in.isFailing() {
			failures = 0
		}
		in.fail(err)
		_ = backoff.Sleep(in.reading, retries.Pause(failures)) // The loop looks again.
	}
}

func (in *input) hasEnded() bool {
	select {
	case <-in.done:
		return true
	default:
		return false
	}
}

// awaitStores returns once an input that is retired writes no more to the spool.
func (in *input) awaitStores() {
	in.storing.Lock()
	defer in.storing.Unlock()
}

func (in *input) isFailing() bool {
	last := in.failure.Load()
	return last != nil && !last.isOver
}

func (in *input) fail(err error) {
	if !in.isFailing() {
		in.log.Error("the input is failing, and will be retried", "error", err)
	}
	in.failure.Store(&failure{err: err, at: time.Now()})
}

func (in *input) recovered() {
	if last := in.failure.Load(); last != nil && !last.isOver {
		in.failure.Store(&failure{err: last.err, at: last.at, isOver: true})
		in.log.Info("the input works again")
	}
}

// lose counts records that the topic no longer had when their turn came.
func (in *input) lose(partition int32, lost gap) {
	if lost.to > lost.from {
		in.counts.lost.Add(lost.to - lost.from)
		in.log.Error("the topic's retention removed records before they were read",
			"topic", in.connector.Name, "partition", partition, "first_offset", lost.from, "records", lost.to-lost.from)
	}
}
