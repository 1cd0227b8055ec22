// Package deliver moves events from the spool to the sinks. Every sink has a worker and a durable
// cursor of its own, so one that is down holds up no other.
package deliver

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
)

// Options are what a Service runs on.
type Options struct {
	Spool *spool.Log
	// Erased has the users whose records no sink gets. It may be nil.
	Erased *erased.Store
	Sinks  []Config
	// AckSinks says that requests wait for the required sinks.
	AckSinks bool
	FS       disk.FS
	// ListFile has the list of sinks. It is outside the spool's folder, so that it outlives the cursors.
	ListFile    string
	SetAsideDir string
	// MaxSetAside limits each sink's part of that folder. Zero stands for send.DefaultMaxSetAside.
	MaxSetAside config.Size
	Log         *slog.Logger
	Registry    prometheus.Registerer
}

// A Service runs a worker for each sink, and one for each replay.
type Service struct {
	spool    *spool.Log
	erased   *erased.Store
	log      *slog.Logger
	list     *ledger.List
	aside    *send.SetAsideFolder
	metrics  *metrics
	ackSinks atomic.Bool
	running  sync.WaitGroup
	stages

	// changing is held by whatever adds or removes a worker, and by a reload from Prepare to its end.
	// It is a channel so that waiting for it can be cancelled.
	changing chan struct{}

	// mu guards what follows, and each worker's schedule. It is never held during I/O.
	mu sync.Mutex
	// pipelines is in the order of the settings, with removed sinks last. It is replaced, never changed.
	pipelines []*pipeline
	// replanned is closed when a worker's schedule changes.
	replanned chan struct{}
	// forgotten has the records that were given up before any required sink had them. It is read
	// without the lock, from within the spool's.
	forgotten atomic.Pointer[[]span]
}

// A pipeline is all that belongs to one sink's name.
type pipeline struct {
	// settings are the latest. A worker may still be finishing with earlier ones.
	settings atomic.Pointer[Config]
	// start is where the sink began, if a reload added it.
	start     spool.Position
	counters  counters
	own       *worker
	replay    atomic.Pointer[worker]
	probation atomic.Pointer[probation]
}

func (p *pipeline) name() string { return p.settings.Load().Name }

// workers has the sink's own, and that of its replay if one runs.
func (p *pipeline) workers() []*worker {
	if replay := p.replay.Load(); replay != nil {
		return []*worker{p.own, replay}
	}
	return []*worker{p.own}
}

// Start gives each sink its cursor and starts delivery.
func Start(o Options) (*Service, error) {
	o.FS = disk.WithTimeout(o.FS, disk.Patience)
	start, err := o.openLedgers()
	if err != nil {
		return nil, err
	}
	matched, err := start.Match()
	if err != nil {
		return nil, err
	}
	s := &Service{
		spool: o.Spool, erased: o.Erased, log: o.Log, list: start.List, aside: send.NewSetAsideFolder(o.FS, o.SetAsideDir),
		stages: newStages(), changing: make(chan struct{}, 1), replanned: make(chan struct{}),
	}
	s.forgotten.Store(new([]span))
	s.SetMaxSetAside(o.MaxSetAside)
	s.SetAckSinks(o.AckSinks)
	s.metrics = newMetrics(o.Registry, s)

	var pipelines []*pipeline
	all := slices.Clone(o.Sinks)
	for _, listed := range matched.Removed {
		all = append(all, removedSettings(&listed))
	}
	for _, settings := range all {
		d, err := s.open(&settings, false)
		if err != nil {
			for _, p := range pipelines {
				p.own.schedule.close()
			}
			s.metrics.unregister()
			return nil, err
		}
		pipelines = append(pipelines, s.newPipeline(d, o.Spool.Cursors()[ledger.CursorName(settings.Name)]))
	}
	s.setPipelines(pipelines)
	for _, p := range pipelines {
		if slices.Contains(matched.Lost, ledger.CursorName(p.name())) {
			p.counters.lostCursors.Inc()
		}
		s.resumeReplay(p)
	}
	for _, p := range pipelines {
		p.run()
	}
	return s, nil
}

func (o *Options) openLedgers() (start ledger.Start, err error) {
	start = ledger.Start{Spool: o.Spool, Log: o.Log}
	for i := range o.Sinks {
		start.Sinks = append(start.Sinks, o.Sinks[i].listed())
	}
	start.List, err = ledger.OpenList(o.FS, o.ListFile, o.Spool, o.Log)
	return start, err
}

// run starts the sink's own worker.
func (p *pipeline) run() {
	p.beginProbation(p.own.schedule.current().settings)
	p.own.start()
}

// SetMaxSetAside replaces the option of that name.
func (s *Service) SetMaxSetAside(limit config.Size) { s.aside.SetLimit(limit) }

// SetAckSinks replaces the option of that name.
func (s *Service) SetAckSinks(wait bool) { s.ackSinks.Store(wait) }

func (s *Service) newPipeline(d *destination, cursor *spool.Cursor) *pipeline {
	p := &pipeline{counters: s.metrics.forSink(d.settings.Name)}
	p.settings.Store(d.settings)
	p.probation.Store(new(probation))
	listed := s.list.Get(p.name())
	p.own = s.newWorker(p, d, ledger.Open(cursor), listed.Filters(), listed.End())
	return p
}

func (s *Service) allPipelines() []*pipeline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pipelines
}

func (s *Service) setPipelines(pipelines []*pipeline) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pipelines = pipelines
}

func (s *Service) pipelineOf(sink string) (*pipeline, error) {
	var names []string
	for _, p := range s.allPipelines() {
		if ledger.CursorName(p.name()) == ledger.CursorName(sink) {
			return p, nil
		}
		names = append(names, p.name())
	}
	return nil, explain(ErrUnknownSink, "the server has no sink called %.70q, only %q; a new one takes `hotpath reload`", sink, names)
}

func (s *Service) lockChanges(ctx context.Context) error {
	select {
	case s.changing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) unlockChanges() { <-s.changing }

// announceReplan is called with the lock held.
func (s *Service) announceReplan() {
	close(s.replanned)
	s.replanned = make(chan struct{})
}
