package deliver

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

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
	// MaxSetAside limits that folder. Zero stands for DefaultMaxSetAside.
	MaxSetAside config.Size
	Log         *slog.Logger
	Registry    prometheus.Registerer
}

// A Service runs a loop for each sink, and one for each replay.
type Service struct {
	spool    *spool.Log
	erased   *erased.Store
	log      *slog.Logger
	list     *sinkList
	aside    *setAsideFolder
	metrics  *metrics
	ackSinks bool
	running  sync.WaitGroup
	stages

	// changing is held by whatever adds or removes a loop, and by a reload from Prepare to its end.
	// It is a channel so that waiting for it can be cancelled.
	changing chan struct{}

	// mu guards what follows, and each loop's course. It is never held during I/O.
	mu sync.Mutex
	// feeds is in the order of the settings, with removed sinks last. It is replaced, never changed.
	feeds []*feed
	// replanned is closed when a loop's course changes.
	replanned chan struct{}
	// forgotten has the records that were given up before any required sink had them. It is read
	// without the lock, from within the spool's.
	forgotten atomic.Pointer[[]span]
}

// A feed is all that belongs to one sink's name.
type feed struct {
	// settings are the latest. A loop may still be finishing with earlier ones.
	settings atomic.Pointer[Config]
	// start is where the sink began, if a reload added it.
	start    spool.Position
	counters counters
	own      *loop
	replay   atomic.Pointer[loop]
	trial    atomic.Pointer[trial]
}

func (f *feed) name() string { return f.settings.Load().Name }

// Start gives each sink its cursor and starts delivery.
func Start(o Options) (*Service, error) {
	o.FS = disk.WithTimeout(o.FS, disk.Patience)
	list, err := openList(o.FS, o.ListFile, o.Spool, o.Log)
	if err != nil {
		return nil, err
	}
	matched, err := matchCursors(o, list)
	if err != nil {
		return nil, err
	}
	s := &Service{
		spool: o.Spool, erased: o.Erased, log: o.Log, ackSinks: o.AckSinks, list: list, aside: &setAsideFolder{fs: o.FS, dir: o.SetAsideDir},
		stages: newStages(), changing: make(chan struct{}, 1), replanned: make(chan struct{}),
	}
	s.forgotten.Store(new([]span))
	s.SetMaxSetAside(o.MaxSetAside)
	s.metrics = newMetrics(o.Registry, s)

	var feeds []*feed
	for _, settings := range slices.Concat(o.Sinks, matched.removed) {
		d, err := s.open(&settings, cursorName(settings.Name))
		if err != nil {
			for _, f := range feeds {
				f.own.destination.close()
			}
			s.metrics.unregister()
			return nil, err
		}
		feeds = append(feeds, s.newFeed(d, o.Spool.Cursors()[cursorName(settings.Name)]))
	}
	s.setFeeds(feeds)
	for _, f := range feeds {
		if slices.Contains(matched.lost, cursorName(f.name())) {
			f.counters.lostCursors.Inc()
		}
		s.resumeReplay(f)
	}
	for _, f := range feeds {
		f.run()
	}
	return s, nil
}

// run starts the sink's own loop.
func (f *feed) run() {
	f.beginTrial(f.own.destination.settings)
	f.own.start()
}

// SetMaxSetAside replaces the option of that name.
func (s *Service) SetMaxSetAside(limit config.Size) { s.aside.setLimit(limit) }

func (s *Service) newFeed(d *destination, cursor *spool.Cursor) *feed {
	f := &feed{counters: s.metrics.forSink(d.settings.Name)}
	f.settings.Store(d.settings)
	f.trial.Store(new(trial))
	listed, _ := s.list.get(f.name())
	f.own = s.newLoop(f, d, cursor, course{filters: listed.filters(), end: listed.end()})
	return f
}

func (s *Service) allFeeds() []*feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.feeds
}

func (s *Service) setFeeds(feeds []*feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feeds = feeds
}

func (s *Service) feedOf(sink string) (*feed, error) {
	var names []string
	for _, f := range s.allFeeds() {
		if cursorName(f.name()) == cursorName(sink) {
			return f, nil
		}
		names = append(names, f.name())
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
