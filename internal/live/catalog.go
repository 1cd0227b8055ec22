package live

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"
)

const (
	// maxLoading is how many first reads may be under way.
	maxLoading = 1000
	// missMemory is how long a name that gave no version is answered without another read.
	missMemory = 5 * time.Second
)

// A stage says which allowance a document counts against. Only a name that has given a version
// competes with others that have, so made-up names push none of those out.
type stage uint8

const (
	named   stage = iota // listed in the settings, and always there
	loading              // its first read is under way
	missed               // read, and still without a version
	loaded               // it has a version, or has had one and is withdrawn
	gone
)

// A catalog holds the documents that are in memory. Finding one takes no lock.
type catalog struct {
	byName   sync.Map // of *document
	settings atomic.Pointer[settings]

	// mu is held to add and remove documents and to replace the settings. It comes before any
	// document's own lock.
	mu     sync.Mutex
	counts [gone + 1]int // by stage
}

func (c *catalog) get(name string) *document {
	found, _ := c.byName.Load(name)
	d, _ := found.(*document)
	return d
}

func (c *catalog) documentsOf(e *entry) []*document {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(e.documents))
}

// load returns the document of that name, and begins its first read if it is new. A trusted caller
// is not held to max_misses.
func (c *catalog) load(name string, trusted bool) (*document, *route.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d := c.get(name); d != nil {
		return d, nil
	}
	e, parameters := c.settings.Load().match(name)
	if e == nil {
		return nil, unknownDocument(name)
	}
	isSpent := !trusted && e.firstMisses.Tokens() < 1
	if isSpent || c.counts[loading] >= maxLoading {
		e.metrics.loadsRefused.Inc()
		return nil, route.Errorf(http.StatusServiceUnavailable, "busy", "too many names that are not loaded are being asked for; try %s again soon", name)
	}
	// The clone lets go of the request's head.
	return c.add(strings.Clone(name), e, parameters), nil
}

// add needs c.mu.
func (c *catalog) add(name string, e *entry, parameters Parameters) *document {
	d := &document{name: name, lastUsed: time.Now()}
	f := &feed{entry: e, document: d, reader: e.source.Reader(parameters)}
	d.state.Store(&state{feed: f, confirmed: time.Now(), firstRead: make(chan struct{})})
	if e.pattern != nil {
		d.stage = loading
	}
	c.counts[d.stage]++
	e.documents[d] = struct{}{}
	c.byName.Store(name, d)
	f.request(routine)
	return d
}

// setStage needs c.mu.
func (c *catalog) setStage(d *document, next stage) {
	c.counts[d.stage]--
	c.counts[next]++
	d.stage = next
}

// drop needs c.mu. It reports whether the document went; one that has viewers goes only by force.
func (c *catalog) drop(d *document, force bool) bool {
	if !d.remove(force) {
		return false
	}
	last := d.state.Load()
	e := last.feed.entry
	c.byName.Delete(d.name)
	delete(e.documents, d)
	c.setStage(d, gone)
	e.readLog.forget(d.name)
	e.retire(last.version)
	return true
}

// makeRoom counts in a document that is about to have its first version. At max_documents, the one
// that has gone longest without a request leaves for it, unless all have viewers.
func (c *catalog) makeRoom(d *document) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.stage != loading && d.stage != missed {
		return true
	}
	if c.counts[loaded] >= c.settings.Load().MaxDocuments && !c.dropLeastUsed() {
		return false
	}
	d.lastUsed = time.Now()
	c.setStage(d, loaded)
	return true
}

// dropLeastUsed needs c.mu.
func (c *catalog) dropLeastUsed() bool {
	var least *document
	now := time.Now()
	for _, e := range c.settings.Load().patterns {
		for d := range e.documents {
			if d.stage != loaded || d.viewers() > 0 {
				continue
			}
			d.noteUse(now)
			if least == nil || d.lastUsed.Before(least.lastUsed) {
				least = d
			}
		}
	}
	return least != nil && c.drop(least, false)
}

// noteUse needs the catalog's lock.
func (d *document) noteUse(now time.Time) {
	if d.used.Swap(false) {
		d.lastUsed = now
	}
}

// noteMiss remembers a name whose first read gave no version, if there is room among such names.
func (c *catalog) noteMiss(d *document) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.stage != loading {
		return
	}
	if c.counts[missed] >= max(c.settings.Load().MaxDocuments, maxLoading) {
		c.drop(d, true)
		return
	}
	d.missedAt = time.Now()
	c.setStage(d, missed)
}

// dropIdle lets go of the documents that nobody has wanted for a while.
func (c *catalog) dropIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, e := range c.settings.Load().patterns {
		for d := range e.documents {
			d.noteUse(now)
			isIdle := now.Sub(d.lastUsed) >= e.IdleTimeout
			switch {
			case d.stage == missed && now.Sub(d.missedAt) >= missMemory:
				c.expireMiss(d, e, isIdle)
			case d.stage == loaded && isIdle:
				c.drop(d, false)
			}
		}
	}
}

// expireMiss needs c.mu. It lets go of a name without a version, or has it read again. One that is
// broken stays until it is idle, so that the operator can see it. One that is watched stays, and is
// read here if its own interval would leave everyone with an old 404 for longer.
func (c *catalog) expireMiss(d *document, e *entry, isIdle bool) {
	s := d.state.Load()
	isKept := s.isFailing() && !isIdle && e.retries.Allow()
	if !isKept && c.drop(d, false) {
		return
	}
	if isKept || e.Every > missMemory && e.retries.Allow() {
		d.missedAt = time.Now()
		s.feed.request(routine)
	}
}
