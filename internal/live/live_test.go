package live_test

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
)

// A fixture is a running part in a synctest bubble, and the store behind all its documents.
type fixture struct {
	*live.Live
	t       *testing.T
	config  live.Config
	metrics *prometheus.Registry
	log     strings.Builder

	mu sync.Mutex
	// read answers for every document. If it is nil, stored does, by the document's URL.
	read     func(context.Context) ([]byte, error)
	stored   map[string]string
	reads    int
	open     int // sources
	listener live.Listener
}

// run starts the part with one document, doc, whose source holds text.
func run(t *testing.T, text string, configure func(*live.Config), test func(*testing.T, *fixture)) {
	start(t, &fixture{read: holding(text)}, "doc", configure, test)
}

// runRaces starts the part with the pattern race-{id}, of which race-1 and race-2 exist.
func runRaces(t *testing.T, configure func(*live.Config), test func(*testing.T, *fixture)) {
	start(t, &fixture{stored: map[string]string{"race-1": `[1]`, "race-2": `[2]`}}, "race-{id}", configure, test)
}

func start(t *testing.T, f *fixture, name string, configure func(*live.Config), test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f.t, f.metrics = t, prometheus.NewRegistry()
		f.config.SetDefaults()
		f.config.RefreshTokens = []config.Secret{"editor"}
		f.config.Documents = []live.DocumentConfig{f.document(name)}
		if configure != nil {
			configure(&f.config)
		}
		var err error
		f.Live, err = live.Start(new(f.config), slog.New(slog.NewTextHandler(&f.log, nil)), f.metrics)
		require.NoError(t, err)
		defer f.Stop(context.Background())
		test(t, f)
	})
}

// document returns the settings of one that is stored under its name.
func (f *fixture) document(name string) live.DocumentConfig {
	d := live.DocumentConfig{Name: name, URL: config.URL(name), BackEnd: &backEnd{f}}
	d.SetDefaults()
	return d
}

func (f *fixture) reload(edit func(*live.Config)) {
	f.config.Documents = slices.Clone(f.config.Documents)
	edit(&f.config)
	var change reload.Change
	require.NoError(f.t, f.Prepare(&change, new(f.config)))
	change.Commit()
	synctest.Wait()
}

type backEnd struct{ f *fixture }

func (*backEnd) Check(config.Place, live.Scope) {}

func (b *backEnd) Open(_ context.Context, o live.OpenOptions) (live.Source, error) {
	b.f.locked(func() { b.f.open++ })
	return source{b.f, string(o.URL)}, nil
}

type source struct {
	f   *fixture
	key string
}

func (s source) Reader(p live.Parameters) live.Reader { return source{s.f, p.Fill(s.key)} }
func (s source) MaxReads() int                        { return live.UsualMaxReads }
func (s source) Close()                               { s.f.locked(func() { s.f.open-- }) }

func (s source) Announce(_ context.Context, l live.Listener) { s.f.locked(func() { s.f.listener = l }) }

func (s source) Read(ctx context.Context, _ int64) ([]byte, error) {
	s.f.mu.Lock()
	read := s.f.read
	text, found := s.f.stored[s.key]
	s.f.reads++
	s.f.mu.Unlock()
	switch {
	case read != nil:
		return read(ctx)
	case !found:
		return nil, live.ErrMissing
	}
	return []byte(text), nil
}

func holding(text string) func(context.Context) ([]byte, error) {
	return func(context.Context) ([]byte, error) { return []byte(text), nil }
}

func (f *fixture) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// behave changes the source, and lets one interval pass.
func (f *fixture) behave(read func(context.Context) ([]byte, error)) {
	f.locked(func() { f.read = read })
	pass(time.Second)
}

func (f *fixture) put(text string) { f.behave(holding(text)) }

// store changes one document at its source, and lets no time pass.
func (f *fixture) store(name, text string) { f.locked(func() { f.stored[name] = text }) }

// readsDuring counts the reads that the source gets meanwhile.
func (f *fixture) readsDuring(do func()) (reads int) {
	synctest.Wait()
	f.locked(func() { reads = -f.reads })
	do()
	synctest.Wait()
	f.locked(func() { reads += f.reads })
	return reads
}

func (f *fixture) status() live.DocumentStatus { return f.Status().Documents[0] }

// metric is the value of a gauge or a counter that has one series.
func (f *fixture) metric(name string) float64 {
	families, _ := f.metrics.Gather()
	for _, family := range families {
		if family.GetName() == name {
			m := family.GetMetric()[0]
			return m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return -1
}

type reply struct {
	route.Reply
	header http.Header
}

// do sends a request to the first route that fits. headers alternates names and values.
func (f *fixture) do(method, target string, headers ...string) reply {
	path, query, _ := strings.Cut(target, "?")
	request := route.Request{Method: method, Path: path, Query: query}
	for i := 0; i < len(headers); i += 2 {
		request.Fields = append(request.Fields, route.Field{Name: headers[i], Value: headers[i+1]})
	}
	w := reply{route.Reply{Status: http.StatusOK}, http.Header{}}
	f.handler(path)(&w.Reply, &request)
	for _, field := range w.Fields {
		w.header.Add(field.Name, field.Value)
	}
	return w
}

func (f *fixture) handler(path string) route.Handler {
	routes := f.Routes(&f.config)
	return routes[slices.IndexFunc(routes, func(r route.Route) bool {
		prefix, isPrefix := strings.CutSuffix(r.Path, "*")
		return r.Path == path || isPrefix && strings.HasPrefix(path, prefix)
	})].Handler
}

// poll asks for a path below /v1/live/.
func (f *fixture) poll(target string, headers ...string) reply {
	return f.do(http.MethodGet, "/v1/live/"+target, headers...)
}

// get asks for a path below doc's.
func (f *fixture) get(target string, headers ...string) reply {
	return f.poll("doc"+target, headers...)
}

func (f *fixture) body() string { return string(f.get("").Body) }

func (f *fixture) refresh(name, query string) reply {
	return f.do(http.MethodPost, "/v1/live/"+name+"/refresh"+query, "Authorization", "Bearer editor")
}
