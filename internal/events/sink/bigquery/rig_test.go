package bigquery

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery/bigquerytest"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
)

type faults = bigquerytest.Faults

// A rig is a stand-in for BigQuery, and the settings of sinks that write there.
type rig struct {
	*testing.T
	*bigquerytest.Server
	config  *Config
	options sink.OpenOptions
	// last is the sink that was opened last.
	last *Sink
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, Server: bigquerytest.Start(t), config: config.Defaults[Config]()}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", r.KeyFile())
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	r.config.Endpoint, r.config.Location = config.URL(r.URL), "asia-northeast1"
	r.options = sink.OpenOptions{Name: "out", URL: "bigquery://" + bigquerytest.Project, Log: slog.New(slog.DiscardHandler), Counter: sink.Unregistered}
	return r
}

func (r *rig) trust(c *rest.Client) *rest.Client {
	c.HTTP.Transport.(*http.Transport).TLSClientConfig = r.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	r.Cleanup(c.Close)
	return c
}

func (r *rig) client() *rest.Client { return r.trust(r.config.newClient(r.options.URL)) }

// open is a start of the process.
func (r *rig) open() *sinktest.Driver {
	r.last = New(*r.config, r.options)
	r.trust(r.last.client)
	return sinktest.Drive(r.last)
}

func (r *rig) add(d *sinktest.Driver, events ...string) sink.Batch {
	return sinktest.Add(d, sinktest.Stored(r.T, "web", events...)...)
}

func (r *rig) send(events ...string) {
	r.Helper()
	d := r.open()
	require.NoError(r, d.Flush(r.Context(), r.add(d, events...)))
}

// inherit makes a table as another loader would have, from names and types in turn.
func (r *rig) inherit(name, columns string, rows ...string) {
	t := &rest.Table{Reference: r.client().Reference("web", name), Partitioning: &rest.Partitioning{Type: "DAY"}}
	for column := range strings.SplitSeq("id STRING, received_at TIMESTAMP, loaded_at TIMESTAMP, "+columns, ", ") {
		parts := append(strings.Fields(column), "")
		t.Schema.Fields = append(t.Schema.Fields, rest.Field{Name: parts[0], Type: parts[1], Mode: parts[2]})
	}
	r.create(t, rows...)
}

func (r *rig) create(t *rest.Table, rows ...string) {
	client := r.client()
	_, err := client.EnsureDataset(r.Context(), t.Reference.Dataset, rest.Dataset{Location: "EU"})
	require.NoError(r, err)
	_, err = client.CreateTable(r.Context(), t)
	require.NoError(r, err)
	r.Edit(t.Reference.Dataset, t.Reference.Table, func(t *bigquerytest.Table) { t.Rows, t.Count = rows, len(rows) })
}

// values returns some of the latest row's with that id, between bars.
func (r *rig) values(table, id, columns string) string {
	r.Helper()
	stored := r.Table("web", table)
	require.NotNil(r, stored, table)
	var values []string
	for column := range strings.FieldsSeq(columns) {
		values = append(values, gjson.Get(stored.Latest()[id], column).String())
	}
	return strings.Join(values, "|")
}

func (r *rig) rows(table string) int { return r.Table("web", table).Count }

func (r *rig) findings() map[string]string {
	monitor := health.NewMonitor(func() []health.Part { return []health.Part{{Name: "ingest", Assess: r.last.Assess}} })
	found := map[string]string{}
	for _, f := range monitor.Report().Findings {
		found[f.Check] = f.Message
	}
	return found
}

func track(id, name, properties string) string {
	return fmt.Sprintf(`{"type":"track","messageId":%q,"userId":"ann","event":%q,"properties":%s}`, id, name, properties)
}

func identify(id, user string, day int, traits string) string {
	return fmt.Sprintf(`{"type":"identify","messageId":%q,"userId":%q,"timestamp":"2021-06-%02dT10:00:00Z","traits":%s}`, id, user, day, traits)
}

func isUpload(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/upload/") }
