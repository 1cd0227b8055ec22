package deliver

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/erase/mirror"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/health"
)

// firstLookPatience is how long a sink that does not answer may hold up the start of the others.
const firstLookPatience = time.Second

// mirrorErased keeps the node's list and the sink's the same, until the destination's end. A replay
// leaves the watching to the sink's own worker.
func (d *destination) mirrorErased(list *erased.Store, isReplay bool) (err error) {
	d.erased, err = mirror.Open(context.WithoutCancel(d.ctx), d.settings.BackEnd, d.options, list)
	if err != nil {
		return fmt.Errorf("sink %s: %w", d.settings.Name, err)
	}
	context.AfterFunc(d.ctx, d.erased.Close)
	if d.erased != nil && !isReplay {
		d.looked = make(chan struct{})
		go d.erased.Watch(d.ctx, sync.OnceFunc(func() { close(d.looked) }))
	}
	return nil
}

// awaitFirstLooks lets a node learn what was erased while it was away, before a sink that keeps no
// list gets its backlog.
func (w *worker) awaitFirstLooks() {
	if w.schedule.current().erased != nil {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, firstLookPatience)
	defer cancel()
	for _, p := range w.service.allPipelines() {
		if looked := p.own.schedule.current().looked; looked != nil {
			select {
			case <-looked:
			case <-ctx.Done():
			}
		}
	}
}

func (d *destination) assessErased(a *health.Assessment) {
	if denial := d.erased.Denial(); denial != nil {
		name := d.settings.Name
		a.Note("ErasedListDenied", name, "The sink “%s” goes on without learning whom other nodes have erased: %v", name, denial)
	}
}

// Mirror joins a command's list of erased ids to the sink's, and is nil if that keeps none.
func (c *Config) Mirror(ctx context.Context, list *erased.Store, log *slog.Logger) (*mirror.Mirror, error) {
	return mirror.Open(ctx, c.BackEnd, sink.OpenOptions{Name: c.Name, URL: c.URL, Log: log.With("sink", c.Name), Counter: sink.Unregistered}, list)
}

// AwaitErasure waits until no sink can write an event that the list of erased ids now hides. If ctx
// ends first, it returns the sinks that are still in an attempt from before.
func (s *Service) AwaitErasure(ctx context.Context) (busy []string) {
	s.mu.Lock()
	s.announceReplan()
	s.mu.Unlock()

	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for {
		busy = nil
		for _, p := range s.allPipelines() {
			if slices.ContainsFunc(p.workers(), mayWriteErased) {
				busy = append(busy, p.name())
			}
		}
		if len(busy) == 0 {
			return nil
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			return busy
		}
	}
}

func mayWriteErased(w *worker) bool {
	select {
	case <-w.done:
		return false
	default:
		return w.missesErasure()
	}
}
