package deliver

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"time"

	"hotpath/internal/events/deliver/batch"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
)

const (
	// maxRefusalsInARow is how many events are set aside on the word of a destination that takes none.
	maxRefusalsInARow = 100
	// Between two attempts, a search reads for searchTime at most, and tries that many events.
	searchTime, triedEvents = time.Second, 16
	// It asks the sink about a stretch at a time, which ends at either size.
	stretchSize, stretchEvents = 1 << 20, 10_000
	// searchAgainAfter is how soon a search that has come to the end of the backlog begins anew.
	searchAgainAfter = time.Minute
)

// A doubt tells bad events from a wrong setting, under which a destination refuses every event. The
// first must not stop the sink, and the second must not empty its backlog into the set-aside folder.
type doubt struct {
	refusedInARow int
	// An event with the number trustedBelow has gone through, so those before it are refused for themselves.
	trustedBelow uint64
}

// A doubted refusal is an outage until a later event goes through.
type doubted struct{ reason string }

func (d doubted) Error() string {
	return fmt.Sprintf("%d events in a row were refused, so a setting may be wrong; the rest wait until the destination takes one: %s", maxRefusalsInARow, d.reason)
}

// check returns nil if a refused event may be set aside.
func (d *doubt) check(seq uint64, reason string) error {
	if seq >= d.trustedBelow && d.refusedInARow >= maxRefusalsInARow {
		return doubted{reason}
	}
	return nil
}

// A search looks through a backlog for events that may go first: those whose user has no earlier one waiting.
type search struct {
	began time.Time
	at    spool.Position
	// seen has a bit for each user's hash. A user who shares one is only passed over.
	seen [1 << 20]byte
	seed maphash.Seed
	// picked has some of the events that were found since the last sample.
	picked []sink.Record
	found  int
}

func (s *search) bitOf(line event.Line) (place *byte, bit byte) {
	hash := maphash.Bytes(s.seed, line.Key())
	return &s.seen[hash>>3%uint64(len(s.seen))], 1 << (hash % 8)
}

// consider picks at random among the events that may go first, so that no run of bad ones hides the rest.
func (s *search) consider(r sink.Record) {
	place, bit := s.bitOf(r.Line)
	if *place&bit != 0 {
		return
	}
	*place |= bit
	s.found++
	if s.found <= triedEvents {
		s.picked = append(s.picked, r)
	} else if i := rand.IntN(s.found); i < triedEvents {
		s.picked = append(slices.Delete(s.picked, i, i+1), r)
	}
}

// readOn considers the events of one more stretch of the spool. An event that the sink has no use for
// holds up no later one of its user.
func (s *search) readOn(of *shipment, reader *batch.Batcher, b bounds) error {
	var unseen []sink.Record
	size := 0
	ctx, enough := context.WithCancel(of.ctx)
	defer enough()
	err := reader.PassOver(ctx, of.chain(b.filters, s.at), b.until, func(e *step.Event) {
		if place, bit := s.bitOf(e.Line); *place&bit == 0 {
			unseen, size = append(unseen, sink.Record{Line: slices.Clone(e.Line), Seq: e.Seq, ReceivedAt: e.ReceivedAt}), size+len(e.Line)
		}
		if size >= stretchSize || e.Seq-s.at.Seq >= stretchEvents {
			enough()
		}
	})
	if err != nil && ctx.Err() == nil {
		return err
	}
	wanted, err := of.to.Wanted(of.sending, unseen)
	if err != nil {
		return err
	}
	for _, r := range wanted {
		s.consider(r)
	}
	s.at = reader.Position()
	return of.ctx.Err()
}

// sample returns the latest events first, since one that goes through vouches for all before it.
func (s *search) sample(of *shipment) (picked []sink.Record, err error) {
	reader := batch.NewBatcher(of.service.spool, of.ledger, func(uint64, uint64) {}) // The worker reports any gap.
	defer reader.Close()
	reader.MoveTo(s.at)
	b := of.schedule.bounds()
	for began := time.Now(); s.at.Before(b.until) && time.Since(began) < searchTime; {
		if err := s.readOn(of, reader, b); err != nil {
			return nil, err
		}
	}
	picked, s.picked, s.found = s.picked, nil, 0
	if s.at == b.until && time.Since(s.began) >= searchAgainAfter {
		*s = *newSearch(of.worker)
	}
	slices.Reverse(picked)
	return picked, nil
}

func newSearch(w *worker) *search {
	return &search{began: time.Now(), at: w.ledger.At(), seed: maphash.MakeSeed()}
}

// tryLaterEvents returns nil once one has gone through, and otherwise why the sink is failing.
func (s *shipment) tryLaterEvents(cause doubted) error {
	if s.search == nil {
		s.search = newSearch(s.worker)
	}
	picked, err := s.search.sample(s)
	if err != nil {
		return err
	}
	for _, r := range picked {
		if s.isOutdated() {
			break
		}
		err := s.to.Try(s.sending, s.identity(), r, s)
		if err == nil {
			s.Sent(1)
			s.ledger.NoteSentAhead(r.Seq)
			s.to.doubt.trustedBelow, s.search = r.Seq, nil
			return nil
		}
		if failure, ok := errors.AsType[*sink.Failure](err); !ok || failure.Cause == sink.Outage {
			return err
		}
	}
	return cause
}
