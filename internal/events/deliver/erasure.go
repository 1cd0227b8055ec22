package deliver

import (
	"context"
	"slices"
	"time"
)

// AwaitErasure waits until no sink can write an event that the list of erased ids now hides. If ctx
// ends first, it returns the sinks that are still in an attempt from before.
func (s *Service) AwaitErasure(ctx context.Context) (busy []string) {
	s.mu.Lock()
	s.announceReplan()
	s.mu.Unlock()

	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for {
		busy = nil
		for _, p := range s.allPipelines() {
			if slices.ContainsFunc(p.workers(), mayWriteErased) {
				busy = append(busy, p.name())
			}
		}
		if len(busy) == 0 {
			return nil
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			return busy
		}
	}
}

func mayWriteErased(w *worker) bool {
	select {
	case <-w.done:
		return false
	default:
		return w.missesErasure()
	}
}
