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
	"hotpath/internal/events/sink"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
)

const (
	// maxRefusalsInARow is how many events are set aside on the word of a destination that takes none.
	maxRefusalsInARow = 100
	// Between two attempts, a search reads for searchTime at most, and tries that many events.
	searchTime, triedEvents = time.Second, 16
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
}

func (s *search) isFirstOfUser(e *step.Event) bool {
	hash := maphash.Bytes(s.seed, e.Line.Key())
	place, bit := &s.seen[hash>>3%uint64(len(s.seen))], byte(1)<<(hash%8)
	isFirst := *place&bit == 0
	*place |= bit
	return isFirst
}

// sample reads on, and picks at random, so that no run of bad events hides the rest. The latest come
// first, since an event that goes through vouches for all before it.
func (s *search) sample(w *worker) (picked []sink.Record) {
	ctx, cancel := context.WithTimeout(w.ctx, searchTime)
	defer cancel()
	reader := batch.NewBatcher(w.service.spool, w.ledger, func(uint64, uint64) {}) // The worker reports any gap.
	defer reader.Close()
	reader.MoveTo(s.at)
	bounds, found := w.schedule.bounds(), 0
	// After an error the search goes on from the same place.
	_ = reader.PassOver(ctx, w.chain(bounds.filters, s.at), bounds.until, func(e *step.Event) {
		if !s.isFirstOfUser(e) {
			return
		}
		found++
		if found <= triedEvents {
			picked = append(picked, sink.Record{Line: slices.Clone(e.Line), Seq: e.Seq})
		} else if place := rand.IntN(found); place < triedEvents {
			picked = append(slices.Delete(picked, place, place+1), sink.Record{Line: slices.Clone(e.Line), Seq: e.Seq})
		}
	})
	s.at = reader.Position()
	if s.at == bounds.until && time.Since(s.began) >= searchAgainAfter {
		*s = *newSearch(w)
	}
	slices.Reverse(picked)
	return picked
}

func newSearch(w *worker) *search {
	return &search{began: time.Now(), at: w.ledger.At(), seed: maphash.MakeSeed()}
}

// tryLaterEvents returns nil once one has gone through, and otherwise why the sink is failing.
func (s *shipment) tryLaterEvents(cause doubted) error {
	if s.search == nil {
		s.search = newSearch(s.worker)
	}
	for _, r := range s.search.sample(s.worker) {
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
