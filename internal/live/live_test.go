package live_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/live"
	"hotpath/internal/platform/route"
)

// A fixture is a running part with one document, in a synctest bubble. It is that document's source.
type fixture struct {
	*live.Live
	config  live.Config
	metrics *prometheus.Registry

	mu    sync.Mutex
	read  func(context.Context) ([]byte, error)
	reads int
	log   strings.Builder
}

// run starts the part on a source that holds text.
func run(t *testing.T, text string, configure func(*live.Config), test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{read: holding(text), metrics: prometheus.NewRegistry()}
		f.config.SetDefaults()
		f.config.Documents = []live.DocumentConfig{{Name: "doc"}}
		f.config.Documents[0].SetDefaults()
		if configure != nil {
			configure(&f.config)
		}
		f.Live = live.Start(&f.config, []live.Source{f}, slog.New(slog.NewTextHandler(&f.log, nil)), f.metrics)
		defer f.Stop(context.Background())
		test(t, f)
	})
}

func holding(text string) func(context.Context) ([]byte, error) {
	return func(context.Context) ([]byte, error) { return []byte(text), nil }
}

func (f *fixture) Read(ctx context.Context, _ int64) ([]byte, error) {
	f.mu.Lock()
	read := f.read
	f.reads++
	f.mu.Unlock()
	return read(ctx)
}

func (f *fixture) Close() {}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// behave changes the source, and lets one interval pass.
func (f *fixture) behave(read func(context.Context) ([]byte, error)) {
	f.mu.Lock()
	f.read = read
	f.mu.Unlock()
	pass(time.Second)
}

func (f *fixture) put(text string) { f.behave(holding(text)) }

func (f *fixture) status() live.DocumentStatus { return f.Status().Documents[0] }

// metric is the value of a gauge or a counter that has one series.
func (f *fixture) metric(name string) float64 {
	families, _ := f.metrics.Gather()
	for _, family := range families {
		if m := family.GetMetric()[0]; family.GetName() == name {
			return m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return -1
}

type reply struct {
	route.Reply
	header http.Header
}

// get asks for a path below the document's. headers alternates names and values.
func (f *fixture) get(target string, headers ...string) reply {
	path, query, _ := strings.Cut("/v1/live/doc"+target, "?")
	request := route.Request{Method: http.MethodGet, Path: path, Query: query}
	for i := 0; i < len(headers); i += 2 {
		request.Fields = append(request.Fields, route.Field{Name: headers[i], Value: headers[i+1]})
	}
	w := reply{route.Reply{Status: http.StatusOK}, http.Header{}}
	for _, r := range f.Routes() {
		if r.Path == path {
			r.Handler(&w.Reply, &request)
		}
	}
	for _, field := range w.Fields {
		w.header.Add(field.Name, field.Value)
	}
	return w
}

func (f *fixture) body() string { return string(f.get("").Body) }
