package deliver

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk"
)

const (
	// ackLinger caps the Linger of a sink that requests are waiting for.
	ackLinger = 250 * time.Millisecond
	// lastChance is how long into a stop a failing sink is still retried.
	lastChance = 5 * time.Second
)

// Options are what a Service runs on.
type Options struct {
	Spool *spool.Log
	Sinks []Config
	// AckSinks says that requests wait for the required sinks.
	AckSinks    bool
	FS          disk.FS
	SetAsideDir string
	Log         *slog.Logger
	Registry    prometheus.Registerer
}

// A Service runs a loop for each sink, and one for each replay.
type Service struct {
	options Options
	spool   *spool.Log
	metrics *metrics
	loops   []*loop
	running sync.WaitGroup

	// A stop has three stages: loops end when they have caught up, then also when they fail, and
	// at last wherever they are.
	finishing, givingUp, aborted context.Context
	finish, giveUp, abort        context.CancelFunc

	mu      sync.Mutex
	replays map[*loop]*replayRun // by the sink's own loop
}

// Start gives each target its cursor and starts delivery.
func Start(o Options) (*Service, error) {
	if err := matchCursors(o.Spool, o.Sinks); err != nil {
		return nil, err
	}
	s := &Service{options: o, spool: o.Spool, replays: map[*loop]*replayRun{}}
	s.finishing, s.finish = context.WithCancel(context.Background())
	s.givingUp, s.giveUp = context.WithCancel(context.Background())
	s.aborted, s.abort = context.WithCancel(context.Background())
	s.metrics = newMetrics(o.Registry, s)

	cursors := o.Spool.Cursors()
	for i := range o.Sinks {
		target := &o.Sinks[i]
		l, err := s.newLoop(target, cursors[cursorName(target.Name)], nil)
		if err == nil {
			s.loops = append(s.loops, l)
			s.running.Go(func() { l.run(s.aborted) })
			err = s.resumeReplay(l, cursors[replayCursorName(target.Name)])
		}
		if err != nil {
			s.abort()
			s.running.Wait()
			return nil, err
		}
	}
	return s, nil
}

func (s *Service) newLoop(target *Config, cursor *spool.Cursor, r *replay) (*loop, error) {
	log, id := s.options.Log.With("sink", target.Name), s.spool.ID()+"-"+cursorName(target.Name)
	if r != nil {
		log, id = log.With("replay", true), s.spool.ID()+"-"+replayCursorName(target.Name)
	}
	sink, err := target.BackEnd.Open(s.aborted, OpenOptions{Name: target.Name, URL: target.URL, ID: id, Log: log, Counter: s.metrics.backEndCounter(target.Name)})
	if err != nil {
		return nil, fmt.Errorf("sink %s: %w", target.Name, err)
	}
	l := &loop{
		Service: s, target: target, sink: sink, policy: sink.Policy(), replay: r, log: log,
		filter: event.Filter{Sources: target.Filter.Sources, Types: target.Filter.Types, Names: target.Filter.Events},
		cursor: cursor, mark: cursor.Mark(), reader: s.spool.NewReader(cursor.Mark().At),
		counters: s.metrics.forSink(target.Name),
	}
	if s.options.AckSinks && target.Required {
		l.policy.Linger = min(l.policy.Linger, ackLinger)
	}
	l.progress.advance(l.mark.At)
	return l, nil
}

// Stop delivers what the spool holds, until ctx ends. It gives up sooner on a sink that is failing,
// and leaves replays for the next start.
func (s *Service) Stop(ctx context.Context) {
	defer time.AfterFunc(lastChance, s.giveUp).Stop()
	s.mu.Lock()
	s.finish()
	for _, r := range s.replays {
		r.cancel()
	}
	s.mu.Unlock()
	s.Drain(ctx)
}

// Drain delivers what the spool holds, replays included, through any failure until ctx ends.
func (s *Service) Drain(ctx context.Context) {
	defer context.AfterFunc(ctx, s.abort)()
	s.finish()
	s.running.Wait()
}

// Down names a required sink that is failing, or is nil.
func (s *Service) Down() error {
	for _, l := range s.loops {
		if p := l.progress.get(); l.target.Required && p.failing {
			return fmt.Errorf("the sink %s is failing; `hotpath status` has the cause", l.target.Name)
		}
	}
	return nil
}

// Await returns nil once every required sink has all events below seq.
func (s *Service) Await(seq uint64, timeout time.Duration) error {
	expiry := time.NewTimer(timeout)
	defer expiry.Stop()
	for _, l := range s.loops {
		for p := l.progress.get(); l.target.Required && p.at.Seq < seq; p = l.progress.get() {
			select {
			case <-p.moved:
			case <-expiry.C:
				return fmt.Errorf("the sink %s did not take the events within %v", l.target.Name, timeout)
			}
		}
	}
	return nil
}
