package cli

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/serve/fleet"
)

// rosterPause is between looks for nodes that have come back, perhaps at another address, or are new.
const rosterPause = 2 * time.Second

// A fleetTail keeps a stream open to each node that answers.
type fleetTail struct {
	tail    *tail
	path    string
	reading sync.WaitGroup

	mu sync.Mutex
	// isFollowed has each node that has been seen, by name, and gaps names those of which events may be missing.
	isFollowed map[string]bool
	gaps       []string
}

func newFleetTail(t *tail, query url.Values) *fleetTail {
	t.shown = new(recentEvents)
	return &fleetTail{tail: t, path: tailPath + query.Encode() + "&heartbeat=true", isFollowed: map[string]bool{}}
}

// follow returns when ctx ends, or at once if no node answers. Its error names each node of which events may be missing.
func (f *fleetTail) follow(ctx context.Context, roster *fleet.Roster, findNodes func() (*fleet.Roster, error)) error {
	streams := f.open(ctx, roster)
	open := 0
	for _, stream := range streams {
		if stream.Error == nil {
			open++
		}
	}
	if open == 0 {
		return fleet.Errors(streams)
	}
	f.tail.note(fmt.Sprintf("following events on %d of %d nodes; Ctrl-C stops", open, len(streams)))
	f.readAll(ctx, streams)

	for backoff.Sleep(ctx, rosterPause) == nil {
		roster, err := findNodes()
		if err != nil || !roster.IsFleet {
			continue // Whatever stream this concerns has been named, or will be.
		}
		streams := f.open(ctx, roster)
		for _, stream := range streams {
			if stream.Error == nil {
				f.tail.note(about(&stream.Node) + "it answers, and its events are shown from now on")
			}
		}
		f.readAll(ctx, streams)
	}
	f.reading.Wait()

	var missing error
	for _, name := range f.gaps {
		missing = errors.Join(missing, fmt.Errorf("%s did not answer for a time, so some of its events may be missing", name))
	}
	return missing
}

// open asks the nodes that are not followed now.
func (f *fleetTail) open(ctx context.Context, roster *fleet.Roster) []fleet.Answer[io.ReadCloser] {
	f.mu.Lock()
	roster.Nodes = slices.DeleteFunc(roster.Nodes, func(n fleet.Answer[fleet.Info]) bool { return f.isFollowed[n.Name] })
	f.mu.Unlock()
	return fleet.Each(roster, func(node *fleet.Answer[fleet.Info]) (io.ReadCloser, error) {
		ctx, cancel := context.WithCancel(ctx)
		watchdog := time.AfterFunc(fleet.Patience, cancel)
		defer watchdog.Stop()
		stream, err := node.Client.Open(ctx, http.MethodGet, f.path, nil)
		if err != nil {
			cancel()
			return nil, err
		}
		return &watchedStream{stream, cancel}, nil
	})
}

func (f *fleetTail) readAll(ctx context.Context, streams []fleet.Answer[io.ReadCloser]) {
	for _, stream := range streams {
		if stream.Error != nil {
			f.lose(ctx, stream.Name, stream.Err().Error())
			continue
		}
		f.mu.Lock()
		f.isFollowed[stream.Name] = true
		f.mu.Unlock()
		f.reading.Go(func() {
			defer stream.Reply.Close()
			prefix := about(&stream.Node)
			_ = f.tail.read(prefix, stream.Reply) // Every end has the same result.
			f.lose(ctx, stream.Name, prefix+"it no longer answers, so its events are not shown until it does")
		})
	}
}

// lose tells of a node once for each time that it goes.
func (f *fleetTail) lose(ctx context.Context, name, note string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if wasFollowed, isKnown := f.isFollowed[name]; ctx.Err() == nil && (wasFollowed || !isKnown) {
		f.isFollowed[name], f.gaps = false, union(f.gaps, name)
		f.tail.note(note)
	}
}

// A watchedStream fails if its node's heartbeats stop. Time between reads does not count, since a pager may take any.
type watchedStream struct {
	body   io.ReadCloser
	cancel context.CancelFunc
}

func (s *watchedStream) Read(p []byte) (int, error) {
	watchdog := time.AfterFunc(fleet.Patience, s.cancel)
	defer watchdog.Stop()
	return s.body.Read(p)
}

func (s *watchedStream) Close() error {
	defer s.cancel()
	return s.body.Close()
}

// recentEvents keeps an event that passes an edge and then a loader from being shown twice.
type recentEvents struct {
	seed         maphash.Seed
	newer, older map[uint64]bool
}

// add reports whether the event is new among at least the last quarter of a million.
func (r *recentEvents) add(line event.Line) bool {
	const generation = 250_000
	if r.newer == nil {
		r.seed = maphash.MakeSeed()
	}
	if r.newer == nil || len(r.newer) == generation {
		r.newer, r.older = map[uint64]bool{}, r.newer
	}
	source, id := line.Identity()
	key := maphash.Comparable(r.seed, [2]string{string(source), string(id)})
	isNew := !r.newer[key] && !r.older[key]
	r.newer[key] = true
	return isNew
}
