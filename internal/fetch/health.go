package fetch

import (
	"errors"
	"fmt"
	"time"

	"hotpath/internal/platform/goruntime"
)

const (
	// A store is down after downAfter reads in a row have failed. The verdict lapses after downFor,
	// since a node that has been taken out of service gets no reads that could clear it.
	downAfter = 5
	downFor   = 10 * time.Second
	// trimAfter is the calm that must follow trouble before memory is handed back.
	trimAfter = 2500 * time.Millisecond
	logEvery  = 10 * time.Second
)

type health struct {
	failures                             int
	lastError                            string
	answeredAt, failedAt, erredAt, logAt time.Time
}

func (h *health) down(now time.Time) bool {
	return h.failures >= downAfter && now.Sub(h.failedAt) < downFor
}

func (s *Store) noteRefusal() {
	s.counts.Refused++
	s.trimLater()
}

// trimLater returns to the system what a spike or an outage took, once it is over.
func (s *Store) trimLater() {
	if s.trim == nil {
		s.trim = time.AfterFunc(trimAfter, func() {
			s.closeIdleConnections()
			goruntime.ReturnMemory()
		})
	}
	s.trim.Reset(trimAfter)
}

func (s *Store) closeIdleConnections() {
	if client, ok := s.reader.(interface{ CloseIdleConnections() }); ok {
		client.CloseIdleConnections()
	}
}

// noteFailure records a read to which the store gave no real answer.
func (s *Store) noteFailure(err error, now time.Time) {
	s.health.failures++
	s.health.failedAt = now
	if s.health.down(now) {
		s.trimLater()
	}
	s.noteError(err, now)
}

var errSilent = errors.New("the store does not answer")

// noteSilence records a read that was given up, if no other was answered in all its time. A short
// deadline or a few stalled reads say nothing of the store as a whole.
func (s *Store) noteSilence(began, now time.Time) {
	if now.Sub(began) >= s.config.Timeout/2 && s.health.answeredAt.Before(began) {
		s.noteFailure(errSilent, now)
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

// Ready fails while every store is down.
func (s *Service) Ready() error {
	var errs []error
	for _, store := range s.State().Stores {
		if !store.Down {
			return nil
		}
		errs = append(errs, fmt.Errorf("store %q is down", store.Name))
	}
	return errors.Join(errs...)
}
