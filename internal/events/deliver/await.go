package deliver

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/events/spool"
)

// A span is the records between two positions.
type span struct{ from, to spool.Position }

func (s span) holds(seq uint64) bool { return s.from.Seq <= seq && seq < s.to.Seq }

// Down names a required sink that is failing, or is nil. One that was removed gets no new events,
// and does not count.
func (s *Service) Down() error {
	for _, p := range s.allPipelines() {
		if p.settings.Load().Required && p.own.trouble.get().Failing && p.own.schedule.finalPosition() == nil {
			return fmt.Errorf("the sink %s is failing; `hotpath status` has the cause", p.name())
		}
	}
	return nil
}

// IsForgotten reports whether a record was given up with a removed sink before any required sink had it.
func (s *Service) IsForgotten(seq uint64) bool {
	return slices.ContainsFunc(*s.forgotten.Load(), func(given span) bool { return given.holds(seq) })
}

// Await returns nil once every required sink has the records below seq that are meant for it.
func (s *Service) Await(seq uint64, timeout time.Duration) error {
	expiry := time.NewTimer(timeout)
	defer expiry.Stop()
	for {
		s.mu.Lock()
		pipelines, replanned := s.pipelines, s.replanned
		s.mu.Unlock()
		if seq > 0 && s.IsForgotten(seq-1) {
			return errors.New("the events were given up with a sink that was removed")
		}
		behind, moved := firstBehind(pipelines, seq)
		if behind == nil {
			return nil
		}
		select {
		case <-moved:
		case <-replanned:
		case <-s.halting.Done():
			return fmt.Errorf("delivery stopped before the sink %s had the events", behind.name())
		case <-expiry.C:
			return fmt.Errorf("the sink %s did not take the events within %v", behind.name(), timeout)
		}
	}
}

// Delivered returns the number below which every required sink, removed or not, is done with the records.
// That includes the records which were lost or given up, so a caller reads [Service.Setbacks] afterwards.
func (s *Service) Delivered() uint64 {
	head, _ := s.spool.Head()
	below := head.Seq
	for _, p := range s.allPipelines() {
		at := p.own.ledger.Progress().At
		if end := p.own.schedule.finalPosition(); p.settings.Load().Required && (end == nil || at.Before(*end)) {
			below = min(below, at.Seq)
		}
	}
	return below
}

// Setbacks grows whenever records are found to be lost, or are given up before any required sink had them.
func (s *Service) Setbacks() int { return len(s.spool.Losses()) + len(*s.forgotten.Load()) }

// Overlooks reports whether Await(seq) would pass over some of these earlier records, which a sink
// that was removed before seq has not taken.
func (s *Service) Overlooks(repeats []uint64, seq uint64) bool {
	for _, p := range s.allPipelines() {
		end := p.own.schedule.finalPosition()
		if end == nil || seq <= end.Seq || !p.settings.Load().Required {
			continue
		}
		lacking := span{p.own.ledger.Progress().At, *end}
		if slices.ContainsFunc(repeats, lacking.holds) {
			return true
		}
	}
	return slices.ContainsFunc(repeats, s.IsForgotten)
}

// firstBehind returns a required sink that lacks records below seq, and a channel that is closed
// when it moves.
func firstBehind(pipelines []*pipeline, seq uint64) (*pipeline, <-chan struct{}) {
	for _, p := range pipelines {
		progress := p.own.ledger.Progress()
		if !p.settings.Load().Required || progress.At.Seq >= seq {
			continue
		}
		if end := p.own.schedule.finalPosition(); end == nil || seq <= end.Seq {
			return p, progress.Moved
		}
	}
	return nil, nil
}
