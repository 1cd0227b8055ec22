package fetch

import (
	"container/list"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/objstore"
)

// A Store answers batches from one objstore.Streamer.
//
// A batch has one want for each distinct key. The cache settles some at once; the others wait on
// flights, one to a key, which batches share. A flight makes attempts, each in a slot of the pool.
// No batch ever waits for a goroutine: at its deadline a timer settles whatever is left.
type Store struct {
	config StoreConfig
	reader objstore.Streamer
	log    *slog.Logger
	// channel is nil unless the store listens for purges.
	channel *channel

	metrics                   *prometheus.Registry
	batchSeconds, readSeconds prometheus.Observer

	attempts sync.WaitGroup

	// mu guards what follows, and all that changes in batches, wants, flights and objects. It is
	// never held while reading, encoding or sending.
	mu sync.Mutex
	// flights has those that a newcomer may join; started has all that hold a slot.
	flights map[string]*flight
	started map[*flight]struct{}
	// open has the batches with unsettled wants, oldest first.
	open    list.List
	pool    pool
	memory  memory
	cache   cache
	hedging hedging
	retries tokenBucket
	health  storeHealth
	counts  Counts
	// streams counts the objects that are being streamed.
	streams int
	// batchTimes are from arrival to the last result.
	batchTimes samples
	trim       *time.Timer
	closed     bool
}

// NewStore returns a store that reads from reader.
func NewStore(c StoreConfig, reader objstore.Streamer, log *slog.Logger) *Store {
	s := &Store{
		config: c, reader: reader, log: log.With("part", "fetch", "store", c.Name),
		flights: map[string]*flight{}, started: map[*flight]struct{}{},
		pool:    pool{slots: c.Concurrency},
		memory:  memory{limit: int64(c.MaxMemory), headroom: int64(c.MaxReplySize)},
		cache:   newCache(c.Cache),
		hedging: newHedging(c.HedgePercent),
		retries: tokenBucket{tokens: retryBurst, most: retryBurst, rate: retriesPerSuccess},
	}
	s.registerMetrics()
	return s
}

// Drain brings forward the deadlines of the open batches that are further off than within, so that
// at shutdown their callers get what has arrived and not a cut connection.
func (s *Store) Drain(within time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := s.open.Front(); e != nil; e = e.Next() {
		if b := e.Value.(*batch); time.Until(b.deadline) > within {
			b.timer.Reset(within)
		}
	}
}

// Close ends the reads that are left, and waits for them until ctx ends.
func (s *Store) Close(ctx context.Context) error {
	s.mu.Lock()
	s.closed = true
	for s.open.Len() > 0 {
		s.open.Front().Value.(*batch).giveUp()
	}
	for f := range s.started {
		f.abort()
	}
	if s.health.stopProbing != nil {
		s.health.stopProbing()
	}
	if s.trim != nil {
		s.trim.Stop()
	}
	s.mu.Unlock()
	if s.channel != nil {
		s.channel.stop()
	}

	return await(ctx, &s.attempts) // A read from a dead network file system cannot be cancelled.
}

// await waits for a group until ctx ends.
func await(ctx context.Context, group *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dispatch starts as many queued flights as the pool has room for.
func (s *Store) dispatch(now time.Time) {
	for !s.closed {
		f, owner := s.pool.next()
		if f == nil {
			return
		}
		f.start(owner, now)
	}
}
