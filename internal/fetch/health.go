package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/objstore"
)

// A store's health is what its last reads showed. It never changes just because time has passed.
const (
	HealthUnknown = "unknown"
	HealthUp      = "up"
	HealthDown    = "down"
)

const (
	// A store is down after downAfter reads in a row have failed.
	downAfter = 5
	logEvery  = 10 * time.Second
	// maxProbeTime shortens a long `timeout`, so that a probe that hangs does not hide a recovery.
	maxProbeTime = 10 * time.Second
)

var probePauses = backoff.Policy{First: 500 * time.Millisecond, Max: 2 * time.Second}

type storeHealth struct {
	// failedKeys are those of the reads that have failed in a row, up to the latest downAfter.
	failedKeys []string
	// goodKey is that of the last object that the store had.
	goodKey                    string
	lastError                  string
	answeredAt, erredAt, logAt time.Time
	// stopProbing is set while a goroutine is probing.
	stopProbing context.CancelFunc
}

func (h *storeHealth) state() string {
	switch {
	case len(h.failedKeys) >= downAfter:
		return HealthDown
	case h.answeredAt.IsZero():
		return HealthUnknown
	}
	return HealthUp
}

// isAnswer reports whether a read ended as it does in a store that works.
func (c *StoreConfig) isAnswer(err error) bool {
	return err == nil || errors.Is(err, objstore.ErrNotModified) || errors.Is(err, objstore.ErrTooLarge) || c.isMissing(err)
}

func (c *StoreConfig) isMissing(err error) bool {
	return errors.Is(err, objstore.ErrMissing) || errors.Is(err, objstore.ErrForbidden) && c.ForbiddenIsMissing
}

// noteAnswer records a read for which isAnswer holds.
func (s *Store) noteAnswer(key string, err error, now time.Time) {
	h := &s.health
	h.failedKeys, h.answeredAt = h.failedKeys[:0], now
	if err == nil {
		h.goodKey = key
	}
	if h.stopProbing != nil {
		h.stopProbing()
		h.stopProbing = nil
	}
}

// noteFailure records a read that the store refused, or gave no real answer to.
func (s *Store) noteFailure(key string, err error, now time.Time) {
	if errors.Is(err, objstore.ErrInvalidKey) { // That is the caller's fault.
		return
	}
	s.noteError(err, now)
	if errors.Is(err, objstore.ErrInvalid) {
		key = probeKey // Wrong credentials or a wrong bucket fail for any key, and an odd key only for itself.
	}
	h := &s.health
	h.failedKeys = append(h.failedKeys[max(0, len(h.failedKeys)-downAfter+1):], key)
	if h.state() != HealthDown {
		return
	}
	s.trimLater()
	if h.stopProbing == nil && !s.closed {
		ctx, cancel := context.WithCancel(context.Background())
		h.stopProbing = cancel
		s.attempts.Go(func() { s.probeUntilUp(ctx) })
	}
}

// probeUntilUp goes on reading from a store that is down, since a load balancer that has seen it
// down sends no request that could find it mended. It reads the keys that have worked or failed: a
// store may say that a made-up key is missing, and still refuse every real one.
func (s *Store) probeUntilUp(ctx context.Context) {
	for n := 0; backoff.Sleep(ctx, probePauses.Pause(n)) == nil; n++ {
		key := s.keyToProbe(n)
		reading, cancel := context.WithTimeout(ctx, min(s.config.Timeout, maxProbeTime))
		_, err := s.reader.Get(reading, key, objstore.GetOptions{MaxSize: 1})
		cancel()
		if s.config.isAnswer(err) {
			s.mu.Lock()
			s.noteAnswer(key, err, time.Now())
			s.mu.Unlock()
		}
	}
}

func (s *Store) keyToProbe(n int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.DeleteFunc(append([]string{s.health.goodKey}, s.health.failedKeys...), func(key string) bool { return key == "" })
	if len(keys) == 0 { // It has just come up.
		return probeKey
	}
	return keys[n%len(keys)]
}

var errSilent = errors.New("the store does not answer")

// noteSilence records a read that was given up, if no other was answered in all its time. A short
// deadline or a few stalled reads say nothing of the store as a whole.
func (s *Store) noteSilence(key string, began, now time.Time) {
	if now.Sub(began) >= s.config.Timeout/2 && s.health.answeredAt.Before(began) {
		s.noteFailure(key, errSilent, now)
	}
}

func (s *Store) noteError(err error, now time.Time) {
	s.health.lastError, s.health.erredAt = err.Error(), now
	if now.Sub(s.health.logAt) >= logEvery {
		s.health.logAt = now
		// The lock is held, and a log that blocks must not hold up deadlines.
		s.attempts.Go(func() { s.log.Warn("a read failed", "error", err) })
	}
}

// canServe reports whether the store is not down, or may still have copies to stand in for it.
func (s *Store) canServe() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.config.Cache
	copies, _ := s.cache.size()
	hasStandIns := c.StaleFor > 0 && copies > 0 && time.Since(s.health.answeredAt) < c.TTL+c.StaleFor
	return s.health.state() != HealthDown || hasStandIns
}

// Ready fails while no store can serve anything. One that has never been read counts as ready.
func (s *Service) Ready() error {
	var errs []error
	for _, store := range s.stores() {
		if store.canServe() {
			return nil
		}
		errs = append(errs, fmt.Errorf("store %q is down", store.config.Name))
	}
	return errors.Join(errs...)
}
