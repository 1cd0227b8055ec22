package deliver

import (
	"context"
	"fmt"
	"time"
)

// flushPatience is below the time that a command waits for the admin API.
const flushPatience = 25 * time.Second

// Hurry ends the required sinks' open batches that have records below seq, and does not wait for them.
func (s *Service) Hurry(seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pipelines {
		if p.settings.Load().Required {
			p.own.schedule.flushBelow = max(p.own.schedule.flushBelow, seq)
		}
	}
	s.announceReplan()
}

// Flush ends a sink's open batch, and returns once the sink has every event that the spool has now.
func (s *Service) Flush(ctx context.Context, sink string) error {
	p, err := s.pipelineOf(sink)
	if err != nil {
		return err
	}
	s.mu.Lock()
	head, _ := s.spool.Head()
	until := head.Seq
	if end := p.own.schedule.end; end != nil {
		until = min(until, end.Seq)
	}
	p.own.schedule.flushBelow = until
	s.announceReplan()
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, flushPatience)
	defer cancel()
	for {
		progress := p.own.ledger.Progress()
		if progress.At.Seq >= until {
			return nil
		}
		select {
		case <-progress.Moved:
		case <-s.halting.Done():
			return ErrStopping
		case <-ctx.Done():
			return fmt.Errorf("the sink %s is still %d events behind after %v; `hotpath status` has the cause", sink, until-progress.At.Seq, flushPatience)
		}
	}
}
