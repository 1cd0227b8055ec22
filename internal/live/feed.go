package live

import (
	"bytes"
	"crypto/sha256"
	"fmt"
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
}

// An attempt is one read.
type attempt struct {
	// reset accepts a version that is lower than the current one.
	reset bool
	done  chan struct{}
	// result may be read after done. It is nil if the feed was stopped or replaced meanwhile.
	result *state
}

// request returns a read that has not begun yet.
func (f *feed) request(reset bool) *attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.next == nil {
		f.next = &attempt{done: make(chan struct{})}
	}
	requested := f.next
	requested.reset = requested.reset || reset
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
		a.result = f.read(a.reset)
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
func (f *feed) read(reset bool) *state {
	e, start := f.entry, time.Now()
	raw, err := e.read(f.reader, func(err error) { f.fail(err) })
	if e.ctx.Err() != nil {
		return nil
	}
	e.metrics.readTime.Observe(time.Since(start).Seconds())
	old := f.document.state.Load()
	var v *version
	if err == nil {
		v, err = f.accept(raw, old.version, reset)
	}
	if err != nil {
		e.metrics.reads.WithLabelValues(reasonFor(err)).Inc()
		return f.fail(err)
	}
	if v == old.version {
		e.metrics.reads.WithLabelValues("unchanged").Inc()
	} else {
		e.metrics.reads.WithLabelValues("changed").Inc()
	}

	next := &state{feed: f, version: v, confirmed: time.Now()}
	e.hasAnswered.Store(true)
	if !f.document.publish(next) {
		return nil
	}
	if old.problem != nil {
		e.readLog.recovered(f.document.name)
	}
	if v != old.version {
		e.retire(old.version)
	}
	return next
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
	return newVersion(f.document.name, body, r, current), nil
}

// fail keeps the version and records why there is no newer one.
func (f *feed) fail(err error) *state {
	e, d := f.entry, f.document
	old := d.state.Load()
	problem := e.newProblem(d.name, err).following(old.problem)
	next := &state{feed: f, version: old.version, confirmed: old.confirmed, problem: problem}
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
	if next.condition() != missing {
		e.readLog.failed(problem, "serving_last_good", next.version != nil)
	}
	return next
}
