package live

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
)

// settings are a Config and its running entries. They never change.
type settings struct {
	*Config
	entries  []*entry
	byName   map[string]*entry
	patterns []*entry
}

// match finds the entry for a document's name: its own, or else the first pattern that it fits,
// in the order of byPrecedence.
func (s *settings) match(name string) (*entry, Parameters) {
	if e := s.byName[name]; e != nil && e.pattern == nil {
		return e, nil
	}
	for _, e := range s.patterns {
		if parameters := e.pattern.match(name); parameters != nil && !s.trespasses(e, parameters) {
			return e, parameters
		}
	}
	return nil, nil
}

// Prepare readies other settings. A document whose name is still served keeps its version and its
// viewers, so long as their tokens still hold. The caller also swaps in the [Live.Routes] of next.
func (l *Live) Prepare(change *reload.Change, next *Config) error {
	current := l.catalog.settings.Load()
	prepared := &settings{Config: next, byName: map[string]*entry{}}
	for _, c := range next.Documents {
		e := current.byName[c.Name]
		if e == nil || !config.Same(&e.DocumentConfig, &c) {
			var err error
			e, err = l.openEntry(context.Background(), c)
			if err != nil {
				return err
			}
			change.OnAbort(e.stop)
		}
		prepared.entries = append(prepared.entries, e)
		prepared.byName[c.Name] = e
		if e.pattern != nil {
			prepared.patterns = append(prepared.patterns, e)
		}
	}
	slices.SortStableFunc(prepared.patterns, byPrecedence)
	change.OnCommit(func() { l.commit(prepared) })
	return nil
}

func (l *Live) commit(next *settings) {
	c := &l.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.settings.Load()
	for _, e := range next.entries {
		previous := old.byName[e.Name]
		if previous == e {
			continue
		}
		if previous != nil {
			e.old = previous.old
			e.hasAnswered.Store(previous.hasAnswered.Load())
		}
		e.start()
	}
	c.settings.Store(next)

	for _, e := range old.entries {
		for _, d := range slices.Collect(maps.Keys(e.documents)) {
			c.reassign(d, next)
		}
	}
	for _, e := range next.entries {
		if e.pattern == nil && c.get(e.Name) == nil {
			c.add(e.Name, e, nil)
		}
	}
	for _, e := range old.entries {
		if next.byName[e.Name] != e {
			e.stop()
		}
		if next.byName[e.Name] == nil {
			l.metrics.forget(e.Name)
		}
	}
	for excess := c.counts[loaded] - next.MaxDocuments; excess > 0; excess-- {
		if !c.dropLeastUsed() {
			break
		}
	}
	if next.Heartbeat != old.Heartbeat {
		l.audience.setHeartbeat(next.Heartbeat)
	}
}

// reassign needs c.mu. It gives a document to the entry that now serves its name, if any does.
func (c *catalog) reassign(d *document, next *settings) {
	from := d.state.Load().feed.entry
	to, parameters := next.match(d.name)
	if to == nil {
		c.drop(d, true)
		return
	}
	if to == from {
		return
	}
	delete(from.documents, d)
	to.documents[d] = struct{}{}

	f := &feed{entry: to, document: d, reader: to.source.Reader(parameters), hasOtherField: to.VersionField != from.VersionField}
	d.mu.Lock()
	moved := *d.state.Load()
	moved.feed = f
	if moved.version != nil && !mayInherit(from, to) {
		from.retire(moved.version)
		moved = state{feed: f, confirmed: time.Now(), firstRead: make(chan struct{})}
	}
	d.replace(&moved)
	d.mu.Unlock()

	switch {
	case to.pattern == nil:
		c.setStage(d, named)
	case moved.isKnown():
		c.setStage(d, loaded)
	case moved.firstRead != nil:
		c.setStage(d, loading)
	default:
		c.setStage(d, missed)
	}
	f.request(routine)
}

// mayInherit reports whether a version that one entry has read may be served under another's rules.
// What was private must not reach those who are let in to see something else.
func mayInherit(from, to *entry) bool {
	if !from.isPrivate() || slices.Equal(from.Secret, to.Secret) && from.JWKSURL == to.JWKSURL && from.Audience == to.Audience {
		return true
	}
	return from.Name == to.Name && from.URL == to.URL && reflect.DeepEqual(from.BackEnd, to.BackEnd)
}
