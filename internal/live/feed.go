package live

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strconv"
	"sync"
	"time"
)

// A feed reads one document from one entry's source. It has a goroutine only while it reads, and its
// reads never overlap: however many are asked for during one, a single one follows.
type feed struct {
	entry    *entry
	document *document

	mu      sync.Mutex
	reading bool
	next    *attempt

	// The rest belongs to the goroutine that reads.

	reader Reader
	// lastRaw is the hash of the bytes behind the current version, which need no second look.
	lastRaw [sha256.Size]byte
	// hasOtherField is set while the current version was ranked by another version_field.
	hasOtherField bool
	// began is when the latest read did, in milliseconds since 1970. It never steps back with the clock.
	began int64
	// extraRead is for a moment that matters and that comes before the next interval.
	extraRead *time.Timer
}

// An occasion is why a read is asked for. Each allows all that the one before it does.
type occasion uint8

const (
	routine occasion = iota
	// announced follows a refresh or a message, so a document that is missing is withdrawn at once.
	announced
	// resetting accepts a version that is lower than the current one.
	resetting
)

func announcement(reset bool) occasion {
	if reset {
		return resetting
	}
	return announced
}

// An attempt is one read.
type attempt struct {
	occasion occasion
	done     chan struct{}
	// result may be read after done. It is nil if the feed was stopped or replaced meanwhile.
	result *state
}

// request returns a read that has not begun yet.
func (f *feed) request(why occasion) *attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.next == nil {
		f.next = &attempt{done: make(chan struct{})}
	}
	requested := f.next
	requested.occasion = max(requested.occasion, why)
	if !f.reading {
		f.reading = f.entry.spawn(f.readRequested)
	}
	if !f.reading {
		f.next = nil
		close(requested.done)
	}
	return requested
}

func (f *feed) readRequested() {
	for a := f.takeNext(); a != nil; a = f.takeNext() {
		a.result = f.read(a.occasion)
		close(a.done)
	}
}

func (f *feed) takeNext() *attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.next
	f.next, f.reading = nil, a != nil
	return a
}

// read returns the state that it has published, or nil.
func (f *feed) read(why occasion) *state {
	e, start := f.entry, time.Now()
	f.began = max(f.began, start.UnixMilli())
	raw, err := e.read(f.reader, func(err error) { f.fail(err, routine) })
	if e.ctx.Err() != nil {
		return nil
	}
	e.metrics.readTime.Observe(time.Since(start).Seconds())
	old := f.document.state.Load()
	var v *version
	if err == nil {
		v, err = f.accept(raw, old.version, why == resetting)
	}
	if err != nil {
		e.metrics.reads.WithLabelValues(reasonFor(err)).Inc()
		return f.fail(err, why)
	}
	if v == old.version {
		e.metrics.reads.WithLabelValues("unchanged").Inc()
	} else {
		e.metrics.reads.WithLabelValues("changed").Inc()
	}

	next := &state{feed: f, version: v, confirmed: time.Now(), readAt: f.readAt()}
	if e.MaxAge > 0 && f.awaitMoment(v.changedAt().Add(e.MaxAge)) {
		next.problem = e.newProblem(f.document.name, fmt.Errorf("%w (%v)", errTooOld, e.MaxAge)).following(old.problem)
	}
	e.hasAnswered.Store(true)
	if !f.document.publish(next) {
		return nil
	}
	if next.problem != nil {
		e.readLog.failed(next.problem)
	} else if old.problem != nil {
		e.readLog.recovered(f.document.name)
	}
	if v != old.version {
		e.retire(old.version)
	}
	return next
}

func (f *feed) readAt() string { return strconv.FormatInt(f.began, 10) }

// awaitMoment reports whether a moment has come. If not, it sees to it that a read does then.
func (f *feed) awaitMoment(moment time.Time) (hasCome bool) {
	if f.extraRead != nil {
		f.extraRead.Stop()
	}
	wait := time.Until(moment)
	if wait > 0 && wait < f.entry.Every {
		f.extraRead = time.AfterFunc(wait, func() {
			if s := f.document.state.Load(); s.feed == f && !s.removed {
				f.request(routine)
			}
		})
	}
	return wait <= 0
}

// accept returns the version in raw, which is the current one if nothing has changed.
func (f *feed) accept(raw []byte, current *version, reset bool) (*version, error) {
	e, sum := f.entry, sha256.Sum256(raw)
	if sum == f.lastRaw {
		return current, nil
	}
	body, err := normalize(raw)
	if err != nil {
		return nil, err
	}
	r, err := rankOf(body, e.VersionField)
	if err != nil {
		return nil, err
	}
	switch {
	case current == nil:
		if !e.part.catalog.makeRoom(f.document) {
			return nil, errFull
		}
	case r.before(current.rank) && !reset && !f.hasOtherField:
		return nil, fmt.Errorf("%w: its %s is %s, after %s", errOlder, e.VersionField, r.text, current.rank.text)
	case r.before(current.rank):
		e.readLog.log.Info("the version was reset", "name", f.document.name, "from", current.rank.text, "to", r.text)
	}
	f.lastRaw, f.hasOtherField = sum, false
	if current != nil && bytes.Equal(body, current.body) && r.text == current.rank.text {
		return current, nil
	}
	return newVersion(f.document.name, body, r, f.readAt(), current), nil
}

// fail records why there is no newer version. It keeps the current one, unless that is to be withdrawn.
func (f *feed) fail(err error, why occasion) *state {
	e, d := f.entry, f.document
	old := d.state.Load()
	next := new(*old)
	next.feed, next.firstRead = f, nil
	next.problem = e.newProblem(d.name, err).following(old.problem)
	f.judgeAbsence(next, why)
	isFirstOfPattern := old.firstRead != nil && e.pattern != nil
	if isFirstOfPattern {
		e.firstMisses.Reserve() // Reads that were admitted together may leave a debt.
	}
	if !d.publish(next) {
		return nil
	}
	if isFirstOfPattern {
		e.part.catalog.noteMiss(d)
	}
	switch {
	case next.isWithdrawn && !old.isWithdrawn:
		e.retire(old.version)
		e.readLog.forget(d.name)
		e.readLog.log.Info("the document is withdrawn", "name", d.name, "error", next.problem.Message)
	case next.isFailing():
		e.readLog.failed(next.problem, "serving_last_good", next.version != nil)
	}
	return next
}

// judgeAbsence withdraws the document in a state that is about to be published, if that is due.
// Only the source's own word does so: an outage shows neither that it is there nor that it is not.
func (f *feed) judgeAbsence(s *state, why occasion) {
	switch reason := s.problem.Reason; {
	case isOutage(reason):
		return
	case reason != reasonMissing:
		s.missingSince = time.Time{}
		return
	case s.missingSince.IsZero():
		s.missingSince = time.Now()
	}
	// A named document needs no version first, or one that was withdrawn would keep every node that
	// starts later from being ready.
	mayWithdraw := s.version != nil || f.entry.pattern == nil
	if mayWithdraw && (why >= announced || f.awaitMoment(s.missingSince.Add(f.entry.WithdrawAfter))) {
		s.version, s.isWithdrawn = nil, true
		f.lastRaw = [sha256.Size]byte{}
	}
}
