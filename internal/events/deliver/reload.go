package deliver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
)

// changePatience is how long a reload waits for a forget or a replay's start to be done.
const changePatience = 20 * time.Second

// A plan is one reload's work on the sinks.
type plan struct {
	service *Service
	// boundary is the spool's head at the reload. Records before it belong to the old settings, and
	// the rest to the new, also after a crash.
	boundary spool.Position
	added    []*addition
	changed  []*replacement
	removed  []*feed
	// order has the names of the sinks in the new settings.
	order []string
}

type addition struct {
	settings    *Config
	destination *destination
	cursor      *spool.Cursor
}

type replacement struct {
	feed        *feed
	settings    *Config
	own, replay *destination
}

// Prepare readies the service for new settings of its sinks. Once they are committed, an added sink
// gets the events from now on. A changed or removed one first delivers the earlier ones as it was,
// but a changed one that fails hands them to its new settings. Other sinks notice nothing.
func (s *Service) Prepare(change *reload.Change, sinks []Config) error {
	ctx, cancel := context.WithTimeout(s.finishing, changePatience)
	defer cancel()
	err := s.lockChanges(ctx)
	if err != nil && s.finishing.Err() == nil {
		return fmt.Errorf("another change to the sinks has not ended within %v", changePatience)
	}
	if err != nil {
		return ErrStopping
	}
	change.OnAbort(s.unlockChanges)
	if s.finishing.Err() != nil {
		return ErrStopping
	}

	p, err := s.compare(slices.Clone(sinks))
	if err != nil {
		return err
	}
	if err := p.open(change); err != nil {
		return err
	}
	p.hold(change)
	if err := p.store(change); err != nil {
		return err
	}
	change.OnCommit(p.commit)
	change.OnCommit(s.unlockChanges)
	return nil
}

func (s *Service) compare(sinks []Config) (*plan, error) {
	p := &plan{service: s}
	for i := range sinks {
		settings := &sinks[i]
		p.order = append(p.order, cursorName(settings.Name))
		f, _ := s.feedOf(settings.Name)
		switch {
		case f == nil:
			p.added = append(p.added, &addition{settings: settings})
		case f.own.ctx.Err() != nil:
			return nil, fmt.Errorf("the sink %s is half forgotten; run `hotpath forget --sink %[1]s` again first", f.name())
		case f.own.end() != nil, !config.Same(f.settings.Load(), settings):
			p.changed = append(p.changed, &replacement{feed: f, settings: settings})
		}
	}
	for _, f := range s.allFeeds() {
		if !isConfigured(sinks, f.name()) && f.own.end() == nil {
			p.removed = append(p.removed, f)
		}
	}
	return p, nil
}

// open makes the new sinks, which touches no destination.
func (p *plan) open(change *reload.Change) (err error) {
	open := func(settings *Config, cursorName string) (*destination, error) {
		d, err := p.service.open(settings, cursorName)
		if err == nil {
			change.OnAbort(d.close)
		}
		return d, err
	}
	for _, a := range p.added {
		change.OnAbort(func() { p.service.metrics.drop(a.settings.Name) })
		a.destination, err = open(a.settings, cursorName(a.settings.Name))
		if err != nil {
			return err
		}
	}
	for _, r := range p.changed {
		r.own, err = open(r.settings, cursorName(r.settings.Name))
		if err == nil && r.feed.replay.Load() != nil {
			r.replay, err = open(r.settings, replayCursorName(r.settings.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hold fixes the boundary, and keeps the loops that it matters to from passing it.
func (p *plan) hold(change *reload.Change) {
	s := p.service
	s.mu.Lock()
	defer s.mu.Unlock()
	p.boundary, _ = s.spool.Head()
	p.setHolds(&p.boundary)
	change.OnAbort(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.setHolds(nil)
	})
}

// setHolds is called with Service.mu held.
func (p *plan) setHolds(at *spool.Position) {
	for _, r := range p.changed {
		r.feed.own.course.hold = at
	}
	for _, f := range p.removed {
		f.own.course.hold = at
	}
	p.service.announceReplan()
}

// store makes the plan durable. That cannot wait for the commit, which may not fail. It does no harm
// either: a process that starts after a crash reads the new settings too.
func (p *plan) store(change *reload.Change) (err error) {
	s := p.service
	if len(p.added)+len(p.changed)+len(p.removed) == 0 {
		return nil
	}
	for _, a := range p.added {
		a.cursor, err = s.spool.NewCursor(cursorName(a.settings.Name), spool.Mark{At: p.boundary})
		if err != nil {
			return fmt.Errorf("sink %s: %w", a.settings.Name, err)
		}
		change.OnAbort(func() {
			if err := a.cursor.Delete(); err != nil {
				s.log.Error("the cursor of a sink that was not added holds events in the spool; `hotpath forget` it at the next restart", "sink", a.settings.Name, "error", err)
			}
		})
	}
	before := s.list.all()
	change.OnAbort(func() {
		if err := s.list.force(func(sinks listedSinks) { restoreList(sinks, before) }); err != nil {
			s.log.Warn("the list of sinks may still show the reload that was refused", "error", err)
		}
	})
	return s.list.edit(p.amendList)
}

func (p *plan) amendList(sinks listedSinks) {
	for _, a := range p.added {
		var listed listedSink
		listed.update(a.settings, p.boundary, p.boundary)
		sinks[cursorName(a.settings.Name)] = listed
	}
	for _, r := range p.changed {
		listed := sinks[cursorName(r.settings.Name)]
		listed.update(r.settings, r.feed.own.cursor.Mark().At, p.boundary)
		sinks[cursorName(r.settings.Name)] = listed
	}
	for _, f := range p.removed {
		listed := sinks[cursorName(f.name())]
		listed.RemovedAt = new(p.boundary.Seq)
		sinks[cursorName(f.name())] = listed
	}
}

// restoreList keeps the marks, which archives have gone on writing.
func restoreList(sinks, before listedSinks) {
	for name, now := range sinks {
		listed, ok := before[name]
		if !ok {
			delete(sinks, name)
			continue
		}
		listed.Mark = now.Mark
		sinks[name] = listed
	}
}

func (p *plan) commit() {
	s := p.service
	var added []*feed
	for _, a := range p.added {
		f := s.newFeed(a.destination, a.cursor)
		f.start = p.boundary
		added = append(added, f)
	}
	listed := s.list.all()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range p.changed {
		r.feed.settings.Store(r.settings)
		entry := listed[cursorName(r.settings.Name)]
		r.feed.own.course.filters = entry.filters()
		r.feed.own.course.end = nil
		r.feed.own.addSuccessor(successor{p.boundary, r.own})
		if r.replay != nil {
			r.feed.replay.Load().addSuccessor(successor{destination: r.replay})
		}
	}
	for _, f := range p.removed {
		f.own.course.end = &p.boundary
	}
	s.feeds = p.inOrder(slices.Concat(s.feeds, added))
	p.setHolds(nil)
	for _, f := range added {
		f.run()
	}
}

// inOrder sorts feeds as the new settings have them, with the removed ones last.
func (p *plan) inOrder(feeds []*feed) []*feed {
	rank := func(f *feed) int {
		if i := slices.Index(p.order, cursorName(f.name())); i >= 0 {
			return i
		}
		return len(p.order)
	}
	slices.SortStableFunc(feeds, func(a, b *feed) int { return rank(a) - rank(b) })
	return feeds
}
