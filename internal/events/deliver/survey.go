package deliver

import (
	"math/bits"
	"sync"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
)

const (
	// A survey reads for surveySlice at a time, and then rests for surveyRest times as long.
	surveySlice, surveyRest = 20 * time.Millisecond, 20
	// surveyPatience is how long a status waits for one, whose disk may hang.
	surveyPatience = 100 * time.Millisecond
	// maxSurveyed is how many records it looks ahead. Each takes a bit.
	maxSurveyed = 16 << 20
)

// A survey reads ahead of a worker, to tell how much of its backlog the sink will get. It reads only
// when it is asked, and goes on by itself only while it finds events that the sink will not get.
type survey struct {
	worker *worker
	// asks takes a channel to close once there are new findings.
	asks chan chan struct{}

	mu    sync.Mutex
	found findings
}

// findings are about the records below end, and hold for one basis.
type findings struct {
	basis basis
	// unwanted has a bit for each record from the number 64*firstWord on.
	unwanted       []uint64
	firstWord, end uint64
}

// A basis is all that decides which events a sink gets. Each reload makes a new replanned.
type basis struct {
	replanned <-chan struct{}
	to        *destination
	erasure   step.Erasure
}

func (s *survey) basisOf(b bounds) basis {
	return basis{b.replanned, s.worker.schedule.current(), step.Erasure{List: s.worker.service.erased.List()}}
}

// count returns how many of the records from one position to another the sink will not get, and how
// many have not been looked at.
func (s *survey) count(from, until spool.Position) (unwanted, unchecked uint64) {
	done := make(chan struct{})
	select {
	case s.asks <- done:
		select {
		case <-done:
		case <-time.After(surveyPatience):
		}
	default: // It is resting, or the worker has stopped.
	}
	current := s.basisOf(s.worker.schedule.bounds())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found.basis != current {
		return 0, until.Seq - from.Seq
	}
	end := max(from.Seq, min(s.found.end, until.Seq))
	return s.found.countBetween(from.Seq, end), until.Seq - end
}

func (s *survey) run() {
	for {
		select {
		case <-s.worker.ctx.Done():
			return
		case done := <-s.asks:
			s.answer(done)
		}
	}
}

func (s *survey) answer(done chan struct{}) {
	notify := sync.OnceFunc(func() { close(done) })
	for goesOn := true; goesOn; {
		began := time.Now()
		goesOn = s.readSlice(began.Add(surveySlice))
		notify()
		took := time.Since(began)
		if took < surveySlice/2 { // That is no more than the status itself may cost.
			return
		}
		select {
		case <-time.After(surveyRest * min(took, 2*surveySlice)):
		case <-s.worker.ctx.Done():
			return
		}
	}
}

// readSlice reports whether it has found unwanted events, and left records unread.
func (s *survey) readSlice(deadline time.Time) (goesOn bool) {
	w := s.worker
	b, at := w.schedule.bounds(), w.ledger.Progress().At
	current := s.basisOf(b)
	s.mu.Lock()
	if s.found.basis != current {
		s.found = findings{basis: current}
	}
	s.found.dropBelow(at.Seq)
	from := spool.Position{Seq: s.found.end}
	s.mu.Unlock()

	until := spool.Earlier(b.until, spool.Position{Seq: at.Seq + maxSurveyed})
	chain := step.Join(w.choice(b.filters, from), current.erasure.Around(current.to.steps.Load().Chain()))
	reader := w.service.spool.NewReader(from)
	defer reader.Close()
	e := step.Event{IsUncounted: true}
	var unwanted []uint64
	for n := 1; n%64 != 0 || time.Now().Before(deadline); n++ {
		if chain.TakesOnlyBlocked() {
			if block, found, _ := reader.PeekBlock(until); found && !block.HasMarked { // NextKept meets any error.
				for seq := block.From.Seq; seq < block.To.Seq; seq++ {
					unwanted = append(unwanted, seq)
				}
				reader.MoveTo(block.To)
				continue
			}
		}
		entry, ok, _ := reader.NextKept(until) // What cannot be read stays unchecked, and the worker reports it.
		if !ok {
			break
		}
		e.Reset(entry.Data, entry.Time)
		e.Seq = entry.Seq
		if chain.Run(&e) != step.Pass {
			unwanted = append(unwanted, entry.Seq)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.found.add(unwanted, reader.Position().Seq)
	return len(unwanted) > 0 && reader.Position().Before(until)
}

func (f *findings) dropBelow(seq uint64) {
	f.unwanted = f.unwanted[min(seq/64-f.firstWord, uint64(len(f.unwanted))):]
	f.firstWord, f.end = seq/64, max(f.end, seq)
}

func (f *findings) add(unwanted []uint64, end uint64) {
	for _, seq := range unwanted {
		word := seq/64 - f.firstWord
		for uint64(len(f.unwanted)) <= word {
			f.unwanted = append(f.unwanted, 0)
		}
		f.unwanted[word] |= 1 << (seq % 64)
	}
	f.end = end
}

func (f *findings) countBetween(from, to uint64) (n uint64) {
	for i, word := range f.unwanted {
		first := 64 * (f.firstWord + uint64(i))
		if first >= to {
			break
		}
		if to-first < 64 {
			word &= 1<<(to-first) - 1
		}
		if from > first {
			word >>= from - first
		}
		n += uint64(bits.OnesCount64(word))
	}
	return n
}
