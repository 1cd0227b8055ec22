package live

import "time"

// A summary is the state of all of an entry's documents, for the metrics and the admin API.
type summary struct {
	loaded, stale, withoutVersion int
	viewers                       int
	bytes                         int
	latest                        *version
	// confirmed is the earliest of the last good reads.
	confirmed time.Time
	// problem is the one that has lasted longest.
	problem *Problem
}

func (e *entry) summarize() summary {
	sum := summary{confirmed: time.Now()}
	for _, d := range e.part.catalog.documentsOf(e) {
		s, viewers := d.state.Load(), d.viewers()
		sum.viewers += viewers
		if s.version != nil {
			sum.addVersion(s)
			continue
		}
		sum.withoutVersion++
		// Anyone can make up a name, so one that is missing, or that nobody waits for, is no fault.
		isAwaited := viewers > 0 && s.condition() != missing
		if e.pattern == nil || isAwaited {
			sum.addHealth(s.confirmed, s.problem)
		}
	}
	if e.pattern != nil && sum.loaded == 0 {
		last := e.probed.Load()
		sum.addHealth(last.confirmed, last.problem)
	}
	return sum
}

func (sum *summary) addVersion(s *state) {
	sum.loaded++
	sum.bytes += len(s.version.body)
	if s.problem != nil {
		sum.stale++
	}
	if sum.latest == nil || s.version.since.After(sum.latest.since) {
		sum.latest = s.version
	}
	sum.addHealth(s.confirmed, s.problem)
}

func (sum *summary) addHealth(confirmed time.Time, problem *Problem) {
	if confirmed.Before(sum.confirmed) {
		sum.confirmed = confirmed
	}
	if problem != nil && (sum.problem == nil || problem.Since.Before(sum.problem.Since)) {
		sum.problem = problem
	}
}
