package live

import "time"

// A summary is the state of all of an entry's documents, for the metrics and the admin API.
type summary struct {
	loaded, stale, withoutVersion, withdrawn int
	viewers                                  int
	bytes                                    int
	latest                                   *version
	// confirmed is the earliest of the last good reads.
	confirmed time.Time
	// problem is the one that has lasted longest.
	problem *Problem
	// troubled has each document that is stale or withdrawn, or that gets 503 for a failed read.
	troubled []Trouble
}

func (e *entry) summarize() summary {
	sum := summary{confirmed: time.Now()}
	for _, d := range e.part.catalog.documentsOf(e) {
		s, viewers := d.state.Load(), d.viewers()
		sum.viewers += viewers
		if s.isFailing() || s.isWithdrawn {
			sum.troubled = append(sum.troubled, Trouble{State: troubleNames[s.condition()], Problem: *s.problem})
		}
		if s.version != nil {
			sum.addVersion(s)
			continue
		}
		if s.isWithdrawn {
			sum.withdrawn++
		} else {
			sum.withoutVersion++
		}
		if s.countsAgainstSource(viewers) {
			sum.addHealth(s.confirmed, s.problem)
		}
	}
	if e.pattern != nil && sum.loaded == 0 {
		last := e.probed.Load()
		sum.addHealth(last.confirmed, last.problem)
	}
	return sum
}

var troubleNames = [...]string{stale: "stale", noVersion: "no_version", withdrawn: "withdrawn"}

// countsAgainstSource is for a state without a version. Anyone can make up a name, and a source may
// refuse one as it would in an outage. So it is a fault only if someone waits for it, or if the source
// has such a document and that is broken.
func (s *state) countsAgainstSource(viewers int) bool {
	switch {
	case s.condition().isAbsent() && !s.isFailing():
		return false
	case s.feed.entry.pattern == nil, viewers > 0:
		return true
	}
	return s.problem != nil && !isOutage(s.problem.Reason)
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
