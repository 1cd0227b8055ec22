package deliver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/events/deliver/ledger"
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
	removed  []*pipeline
	// order has the names of the sinks in the new settings.
	order []string
}

type addition struct {
	settings    *Config
	destination *destination
	cursor      *spool.Cursor
}

type replacement struct {
	pipeline    *pipeline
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
	if err := p.tightenRules(change); err != nil {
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
		p.order = append(p.order, ledger.CursorName(settings.Name))
		pipe, _ := s.pipelineOf(settings.Name)
		switch {
		case pipe == nil:
			p.added = append(p.added, &addition{settings: settings})
		case pipe.own.ctx.Err() != nil:
			return nil, fmt.Errorf("the sink %s is half forgotten; run `hotpath forget --sink %[1]s` again first", pipe.name())
		case pipe.own.schedule.finalPosition() != nil, !config.Same(pipe.settings.Load(), settings):
			p.changed = append(p.changed, &replacement{pipeline: pipe, settings: settings})
		}
	}
	for _, pipe := range s.allPipelines() {
		if !slices.Contains(p.order, ledger.CursorName(pipe.name())) && pipe.own.schedule.finalPosition() == nil {
			p.removed = append(p.removed, pipe)
		}
	}
	return p, nil
}

// open makes the new sinks, which touches no destination.
func (p *plan) open(change *reload.Change) (err error) {
	open := func(settings *Config, isReplay bool) (*destination, error) {
		d, err := p.service.open(settings, isReplay)
		if err == nil {
			change.OnAbort(d.close)
		}
		return d, err
	}
	for _, a := range p.added {
		change.OnAbort(func() { p.service.metrics.drop(a.settings.Name) })
		a.destination, err = open(a.settings, false)
		if err != nil {
			return err
		}
	}
	for _, r := range p.changed {
		r.own, err = open(r.settings, false)
		if err == nil && r.pipeline.replay.Load() != nil {
			r.replay, err = open(r.settings, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tightenRules has the destinations from before the reload obey its privacy rules as well as their own.
func (p *plan) tightenRules(change *reload.Change) error {
	for _, r := range p.changed {
		for _, w := range r.pipeline.workers() {
			for _, d := range w.schedule.all() {
				rules, err := d.rules.Load().With(r.settings.rules)
				if err != nil {
					return fmt.Errorf("sink %s: its earlier settings still deliver, and cannot take on the new privacy rules: %w", r.settings.Name, err)
				}
				own := d.steps.Load().Hiding(rules.AtSink(), &r.settings.Privacy)
				change.OnCommit(func() {
					d.steps.Store(&own)
					d.rules.Store(rules)
				})
			}
		}
	}
	return nil
}

// hold fixes the boundary, and keeps the workers that it matters to from passing it.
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
		r.pipeline.own.schedule.hold = at
	}
	for _, pipe := range p.removed {
		pipe.own.schedule.hold = at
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
		a.cursor, err = s.spool.NewCursor(ledger.CursorName(a.settings.Name), spool.Mark{At: p.boundary})
		if err != nil {
			return fmt.Errorf("sink %s: %w", a.settings.Name, err)
		}
		change.OnAbort(func() {
			if err := a.cursor.Delete(); err != nil {
				s.log.Error("the cursor of a sink that was not added holds events in the spool; `hotpath forget` it at the next restart", "sink", a.settings.Name, "error", err)
			}
		})
	}
	before := s.list.All()
	change.OnAbort(func() {
		if err := s.list.Force(func(sinks ledger.Entries) { sinks.Restore(before) }); err != nil {
			s.log.Warn("the list of sinks may still show the reload that was refused", "error", err)
		}
	})
	return s.list.Edit(p.amendList)
}

func (p *plan) amendList(sinks ledger.Entries) {
	for _, a := range p.added {
		sinks.Change(a.settings.Name, func(e *ledger.Entry) {
			*e = ledger.Entry{}
			e.Update(a.settings.listed(), p.boundary, p.boundary)
		})
	}
	for _, r := range p.changed {
		sinks.Change(r.settings.Name, func(e *ledger.Entry) { e.Update(r.settings.listed(), r.pipeline.own.ledger.Saved().At, p.boundary) })
	}
	for _, pipe := range p.removed {
		sinks.Change(pipe.name(), func(e *ledger.Entry) { e.RemovedAt = new(p.boundary.Seq) })
	}
}

func (p *plan) commit() {
	s := p.service
	var added []*pipeline
	for _, a := range p.added {
		pipe := s.newPipeline(a.destination, a.cursor)
		pipe.start = p.boundary
		added = append(added, pipe)
	}
	listed := s.list.All()

	s.mu.Lock()
	for _, r := range p.changed {
		r.pipeline.settings.Store(r.settings)
		entry := listed[ledger.CursorName(r.settings.Name)]
		r.pipeline.own.schedule.filters = entry.Filters()
		r.pipeline.own.schedule.end = nil
		r.pipeline.own.schedule.add(r.own, p.boundary, r.pipeline.own.trouble.get().Failing)
		if replay := r.pipeline.replay.Load(); replay != nil {
			replay.schedule.add(r.replay, spool.Position{}, replay.trouble.get().Failing)
		}
	}
	for _, pipe := range p.removed {
		pipe.own.schedule.end = &p.boundary
	}
	s.pipelines = p.inOrder(slices.Concat(s.pipelines, added))
	p.setHolds(nil)
	s.mu.Unlock()

	for _, pipe := range added {
		pipe.run()
	}
}

// inOrder sorts pipelines as the new settings have them, with the removed ones last.
func (p *plan) inOrder(pipelines []*pipeline) []*pipeline {
	rank := func(pipe *pipeline) int {
		if i := slices.Index(p.order, ledger.CursorName(pipe.name())); i >= 0 {
			return i
		}
		return len(p.order)
	}
	slices.SortStableFunc(pipelines, func(a, b *pipeline) int { return rank(a) - rank(b) })
	return pipelines
}
