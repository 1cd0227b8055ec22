package fetch

import (
	"slices"
	"time"
)

// samples has the latest durations.
type samples struct {
	ring  [512]time.Duration
	count uint64
}

func (s *samples) add(d time.Duration) {
	s.ring[s.count%uint64(len(s.ring))] = d
	s.count++
}

func (s *samples) sorted() []time.Duration {
	times := slices.Clone(s.ring[:min(s.count, uint64(len(s.ring)))])
	slices.Sort(times)
	return times
}

func quantile(sorted []time.Duration, q float64) time.Duration {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[int(q*float64(len(sorted)-1)+0.5)]
}
