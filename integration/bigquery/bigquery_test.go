//go:build integration

// Package bigquery runs the BigQuery sink's SQL on an emulator. What that gets wrong, such as job ids and
// logins, is tested beside the sink.
package bigquery

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery"
	"hotpath/internal/events/sink/bigquery/bigquerytest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

// A project is one test's part of the emulator.
type project struct {
	*testing.T
	emulator *emulator
	name     string
}

var projects atomic.Int32

func newProject(t *testing.T, e *emulator) *project {
	return &project{t, e, fmt.Sprint("shop-", projects.Add(1))}
}

func TestBigQuery(t *testing.T) {
	e := startEmulator(t)
	for name, test := range map[string]func(*project){
		"conformance":                            conforms,
		"the made-up month":                      answersTheMonth,
		"erasure":                                erases,
		"Segment's dataset, imports and replays": takesOver,
		"pruning":                                prunes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newProject(t, e))
		})
	}
}

func (p *project) query(sql string) []string {
	p.Helper()
	rows, err := query("http://"+p.emulator.address, p.name, sql)
	require.NoError(p, err)
	return rows
}

func (p *project) expect(sql string, rows ...string) {
	p.Helper()
	assert.Equal(p, strings.Join(rows, "\n"), strings.ReplaceAll(strings.Join(p.query(sql), "\n"), "\t", "|"), sql)
}

// node has the sources web, app and server, whose write keys are their names. more are the sink's settings, each after a comma.
func (p *project) node(more string) *testbed.Hotpath {
	return testbed.NewHotpath(p.T, fmt.Sprintf(`shutdown_timeout: 1m
ingest:
  sources: [{name: web, write_key: web}, {name: app, write_key: app}, {name: server, write_key: server}]
  sinks: [{name: out, url: "bigquery://%s", endpoint: "http://%s"%s}]`, p.name, p.emulator.address, more))
}

// load sends events by source, and has them loaded as the node stops.
func (p *project) load(h *testbed.Hotpath, events map[string][]string) {
	h.Start()
	for source, lines := range events {
		for batch := range slices.Chunk(lines, 500) {
			body := fmt.Sprintf(`{"writeKey":%q,"batch":[%s]}`, source, strings.Join(batch, ","))
			require.Equal(p, http.StatusOK, testbed.Do(p.T, http.MethodPost, h.URL+"/v1/batch", body).Status)
		}
	}
	require.Zero(p, h.Stop())
	h.CLI("drain").Output(p.T)
}

// open returns a sink for the source web.
func (p *project) open(address string) *bigquery.Sink {
	settings, url := config.Defaults[bigquery.Config](), config.URL("bigquery://"+p.name)
	settings.Endpoint = config.URL("http://" + address)
	settings.Check(config.Place{}, sink.Scope{URL: url, Chosen: []string{"web"}})
	s := bigquery.New(*settings, sink.OpenOptions{URL: url, Log: slog.New(slog.DiscardHandler), Counter: sink.Unregistered})
	p.Cleanup(s.Close)
	return s
}

func conforms(outer *project) {
	sinktest.Run(outer.T, sinktest.Kind{Columns: true, Once: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		p := newProject(t, outer.emulator)
		gate := sinktest.NewGate(t).To(p.emulator.address)
		return sinktest.Destination{
			Open: func() (sink.Sink, error) { return p.open(gate.Addr().String()), nil },
			Received: func() (lines []string) {
				for _, table := range []string{"tracks", "pages"} {
					address := fmt.Sprintf("http://%s/bigquery/v2/projects/%s/datasets/web/tables/%s", p.emulator.address, p.name, table)
					if testbed.Do(t, http.MethodGet, address, "").Status == http.StatusNotFound {
						continue
					}
					for _, row := range p.query("SELECT TO_JSON_STRING(t) FROM web." + table + " AS t") {
						lines = append(lines, bigquerytest.EventOf(t, table, row))
					}
				}
				return lines
			},
			Outage: gate,
		}
	}})
}
