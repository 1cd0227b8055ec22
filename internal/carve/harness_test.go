package carve

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

func load(settings string) (*Config, error) {
	c, doc := new(Config), config.New("test.yaml", ".", os.LookupEnv)
	if err := doc.Decode([]byte(settings), c); err != nil {
		return nil, err
	}
	c.Check(doc.Root())
	return c, doc.Err()
}

// A backend is a monolith or a candidate that counts its requests.
type backend struct {
	*httptest.Server
	hits atomic.Int64
}

func startBackend(t *testing.T, handler http.HandlerFunc) *backend {
	b := new(backend)
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(b.Close)
	return b
}

func says(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func hangs(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func dropsConnection(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// A rig is a proxy on a real listener. Its candidate is both a server and the local handler.
type rig struct {
	*Proxy
	t                   *testing.T
	monolith, candidate *backend
	address             string
}

// start takes settings without `monolith`, in which $CANDIDATE is the candidate's URL.
func start(t *testing.T, monolith, candidate http.HandlerFunc, settings string, tweaks ...func(*Options)) *rig {
	r := &rig{t: t, monolith: startBackend(t, monolith), candidate: startBackend(t, candidate)}
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	opts := Options{Local: r.candidate.Config.Handler, BodyTimeout: time.Minute, WriteTimeout: time.Minute, Log: log, Metrics: prometheus.NewRegistry()}
	for _, tweak := range tweaks {
		tweak(&opts)
	}
	r.Proxy = New(r.settings(settings), opts)

	listener := server.Options{Address: "127.0.0.1:0", CatchAll: &route.Mount{Name: "carve", Handler: r.Proxy}, Metrics: server.NewMetrics(nil), Log: log}
	listener.SetDefaults()
	s, err := server.Listen(listener)
	require.NoError(t, err)
	r.address = s.Addr().String()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
		defer cancel()
		_ = s.Shutdown(ctx)
		r.Close(context.Background())
	})
	return r
}

func (r *rig) settings(text string) *Config {
	c, err := load("monolith: " + r.monolith.URL + "\n" + strings.ReplaceAll(text, "$CANDIDATE", r.candidate.URL))
	require.NoError(r.t, err)
	return c
}

// oneRoute is the settings for a route called r, from the inside of its braces.
func oneRoute(fields string) string { return "routes: [{name: r, " + fields + "}]" }

func (r *rig) do(method, path, body string, headers ...string) testbed.Response {
	return testbed.Do(r.t, method, "http://"+r.address+path, body, headers...)
}

func (r *rig) get(path string, headers ...string) testbed.Response {
	return r.do(http.MethodGet, path, "", headers...)
}

// settled is the first route's report, once no copy is in flight.
func (r *rig) settled() RouteReport {
	testbed.WaitFor(r.t, "the copies to end", func() bool { return r.Report().Routes[0].Copies.InFlight == 0 })
	return r.Report().Routes[0]
}

// forEachCandidate runs a test with a remote candidate and with a local one.
func forEachCandidate(t *testing.T, test func(t *testing.T, to string)) {
	t.Run("remote", func(t *testing.T) { test(t, `to: "$CANDIDATE"`) })
	t.Run("local", func(t *testing.T) { test(t, "to: /") })
}
