package deliver

import (
	"slices"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/filter"
)

// A schedule is what reloads have planned for a worker: which destination and filter are for which
// records, and where it ends. Service.mu guards it.
type schedule struct {
	service *Service
	// destinations has the present one, and then those that wait to take over.
	destinations []*destination
	filters      filter.History
	// hold is set while a reload is being prepared. It is not yet known which settings the records
	// from there on belong to, so the worker leaves them alone.
	hold *spool.Position
	// end is where a removed sink, or a replay, is done.
	end *spool.Position
	// flushBelow is the number below which no record waits for its batch to fill.
	flushBelow uint64
}

func (s *Service) newSchedule(d *destination, filters filter.History, end *spool.Position) *schedule {
	if end != nil { // A spool that has lost its last records may never get that far.
		head, _ := s.spool.Head()
		end = new(spool.Earlier(*end, head))
	}
	return &schedule{service: s, destinations: []*destination{d}, filters: filters, end: end}
}

// bounds are how far a worker may read for now.
type bounds struct {
	until   spool.Position
	filters filter.History
	// cut means that the present destination gets nothing beyond until, and last that no other does.
	cut, last  bool
	flushBelow uint64
	// One of these is closed when there are new bounds.
	grown, replanned <-chan struct{}
}

func (s *schedule) bounds() bounds {
	// Asked before the head is read, or the last events could slip in between the two.
	finishing := s.service.finishing.Err() != nil

	// The head is read under the lock, as it is for a hold, so that no worker is ever past its hold.
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	b := bounds{filters: s.filters, replanned: s.service.replanned, cut: finishing, last: finishing, flushBelow: s.flushBelow}
	b.until, b.grown = s.service.spool.Head()
	if s.hold != nil {
		b.until, b.grown = *s.hold, nil
	}
	if s.end != nil {
		b.until, b.cut, b.last = spool.Earlier(*s.end, b.until), true, true
	}
	if len(s.destinations) > 1 {
		b.until, b.cut, b.last = spool.Earlier(s.destinations[1].from, b.until), true, false
	}
	return b
}

func (s *schedule) all() []*destination {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	return s.destinations
}

func (s *schedule) current() *destination { return s.all()[0] }

// finalPosition is nil for a worker that goes on.
func (s *schedule) finalPosition() *spool.Position {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	return s.end
}

// add is called with Service.mu held. A destination that is failing hands over at once.
func (s *schedule) add(next *destination, from spool.Position, isFailing bool) {
	next.from = from
	s.destinations = append(s.destinations, next)
	if !isFailing {
		return
	}
	for _, d := range s.destinations {
		d.from = spool.Position{}
	}
	time.AfterFunc(flushGrace, s.destinations[0].interrupt)
}

// handOver moves on to the latest destination that is due at a position, or with early to the latest
// of all. It reports whether that is another.
func (s *schedule) handOver(at spool.Position, early bool) bool {
	s.service.mu.Lock()
	all := s.destinations
	due := slices.IndexFunc(all[1:], func(next *destination) bool { return !early && at.Before(next.from) })
	if due < 0 {
		due = len(all) - 1
	}
	s.destinations = all[due:]
	s.service.mu.Unlock()
	for _, d := range all[:due] {
		d.close()
	}
	return due > 0
}

func (s *schedule) close() {
	s.handOver(spool.Position{}, true)
	s.current().close()
}
