package ingest_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

// A node is ingest from its routes to its archive, on a simulated disk.
type node struct {
	*ingest.Service
	options ingest.Options
	fs      *disktest.FS
	store   *store.Local
	sinks   *deliver.Service
	posts   atomic.Int64
}

func tryStart(t *testing.T, fs *disktest.FS, adjust ...func(*ingest.Options)) (n *node, err error) {
	quiet := slog.New(slog.DiscardHandler)
	n = &node{fs: fs, options: ingest.Options{Config: *config.Defaults[ingest.Config](), Loopback: true, Log: quiet, Registry: prometheus.NewRegistry()}}
	n.options.DuplicateWindow, n.options.MaxRejected = 10_000, 0
	limits := spool.Config{MaxSize: 16 * config.KiB, RetainAge: time.Hour, RetainSize: config.GiB}
	for _, f := range adjust {
		f(&n.options)
	}
	n.options.Spool, err = spool.Open(spool.Options{Config: limits, FS: fs, Dir: "/data/spool", Log: quiet})
	if err != nil {
		return nil, err
	}
	n.sinks, err = deliver.Start(deliver.Options{
		Spool: n.options.Spool, FS: fs, ListFile: "/data/sinks.json", Log: quiet, AckSinks: n.options.Ack == ingest.AckSinks,
		Sinks: []deliver.Config{{Name: "archive", Required: true, BackEnd: sinktest.BackEnd(func(o sink.OpenOptions) (sink.Sink, error) {
			return archive.New(archive.Config{RollSize: config.KiB, RollAge: time.Second}, folder.NewWriter(fs, "/data/events", o.ID), sinktest.Options), nil
		})}},
	})
	if err != nil {
		n.options.Spool.Close()
		return nil, err
	}
	t.Cleanup(n.kill)
	var awaited store.Sinks
	if n.options.Ack == ingest.AckSinks {
		awaited = n.sinks
	}
	n.store, err = store.NewLocal(n.options.Spool, n.options.DuplicateWindow, awaited)
	if err != nil {
		n.kill()
		return nil, err
	}
	n.store.SetAckTimeout(n.options.AckTimeout)
	n.options.Store = n.store
	if n.options.Rejected == nil {
		n.options.Rejected = rejected.Open("", n.options.Erased, quiet)
	}
	n.Service = ingest.New(n.options)
	return n, nil
}

func start(t *testing.T, fs *disktest.FS, adjust ...func(*ingest.Options)) *node {
	t.Helper()
	n, err := tryStart(t, fs, adjust...)
	require.NoError(t, err)
	return n
}

func (n *node) stop(ctx context.Context) {
	n.sinks.Stop(ctx)
	n.options.Spool.Close()
	if n.Service != nil {
		n.options.Rejected.Close()
	}
}

// Register adds the part of the admin API that shows events.
func (n *node) Register(admin *http.ServeMux) {
	watch.Register(admin, watch.Options{Spool: n.options.Spool, Erased: n.options.Erased, Rejected: n.options.Rejected, Refused: n.Refused})
}

func (n *node) kill() {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	n.stop(over)
}

// request returns one, and its route. headers alternates names and values.
func (n *node) request(target string, length int, body io.Reader, headers ...string) (route.Route, *route.Request) {
	r := route.Request{Length: int64(length), Body: body, Client: route.Client{Addr: netip.MustParseAddr("203.0.113.9"), Scheme: "https", Host: "events.example"}}
	r.Path, r.Query, _ = strings.Cut(target, "?")
	for pair := range slices.Chunk(headers, 2) {
		r.Fields = append(r.Fields, route.Field{Name: pair[0], Value: pair[1]})
	}
	routes := n.Routes()
	i := slices.IndexFunc(routes, func(known route.Route) bool {
		prefix, open := strings.CutSuffix(known.Path, "*")
		return r.Path == prefix || open && strings.HasPrefix(r.Path, prefix)
	})
	return routes[i], &r
}

// do calls a route's handler.
func (n *node) do(target string, length int, body io.Reader, headers ...string) *route.Reply {
	to, r := n.request(target, length, body, headers...)
	w := &route.Reply{Status: http.StatusOK}
	to.Handler(w, r)
	return w
}

// attempt returns nil if the route does not take the request at once.
func (n *node) attempt(target, body string, headers ...string) *route.Reply {
	to, r := n.request(target, len(body), strings.NewReader(body), headers...)
	w := &route.Reply{Status: http.StatusOK}
	if to.Attempt == nil || !to.Attempt(w, r) {
		return nil
	}
	return w
}

// post offers every second small request to the route's Attempt first, as a loop would.
func (n *node) post(target, body string, headers ...string) *route.Reply {
	var w *route.Reply
	if n.posts.Add(1)%2 == 0 && len(body) < 16<<10 {
		w = n.attempt(target, body, headers...)
	}
	if w == nil {
		return n.do(target, len(body), strings.NewReader(body), headers...)
	}
	if w.Postponed.To != nil {
		w.Postponed.To.Complete([]*route.Reply{w})
	}
	return w
}

// send posts a batch of events with these ids, and returns the status.
func (n *node) send(ids ...string) int {
	events := make([]string, len(ids))
	for i, id := range ids {
		events[i] = testbed.Track("u", id)
	}
	return n.post("/v1/batch", testbed.Batch(events...)).Status
}

func archiveFiles(fs *disktest.FS) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(fs.Files())), func(name string) bool { return !strings.HasSuffix(name, ".jsonl.gz") })
}

func archived(t *testing.T, fs *disktest.FS) (lines []string) {
	files := fs.Files()
	for _, name := range archiveFiles(fs) {
		lines = append(lines, testbed.GzipLines(t, files[name])...)
	}
	return lines
}

// finish stops the node and returns its archive.
func (n *node) finish(t *testing.T) []string {
	n.stop(t.Context())
	return archived(t, n.fs)
}
