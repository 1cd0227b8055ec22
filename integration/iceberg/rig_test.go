//go:build integration

// Package iceberg runs the sink against Apache's REST catalog and MinIO, and has other engines read its tables.
package iceberg

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/table"
	"hotpath/internal/testbed"
)

// servers are slow to start, so the tests share them, each with a table of its own.
type servers struct {
	minio   *testbed.MinIO
	catalog *testbed.IcebergCatalog
	chdb    *testbed.ClickHouse
}

func TestIceberg(t *testing.T) {
	s := &servers{minio: testbed.StartMinIO(t, "lake"), chdb: testbed.StartChdb(t)}
	s.catalog = testbed.StartIcebergCatalog(t, s.minio)
	for name, test := range map[string]func(*testing.T){
		"spark reads and maintains the same table":       s.spark,
		"the suite passes":                               s.conforms,
		"awkward events come back from S3 as they were":  s.awkward,
		"nodes that are killed store each event once":    s.kills,
		"the made-up month gives its own answers":        s.month,
		"an erasure reaches every file and another node": s.erase,
		"import, replay and prune leave each event once": s.commands,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// settings have the sink "lake". more are its further settings, each after a comma.
func settings(url, more string) string {
	return fmt.Sprintf(`ingest:
  sources: [{name: web, write_key: web}, {name: app, write_key: app}, {name: server, write_key: server}]
  sinks: [{name: lake, url: %q, roll_age: 50ms, timeout: 1m%s}]`, url, more)
}

// onS3 are the settings that put a table in the bucket, with Hotpath's own credentials.
func (s *servers) onS3(name string) string {
	return fmt.Sprintf(`, location: "s3://lake/%s", endpoint: %q`, name, s.minio.URL)
}

// through returns a table's URL by way of a proxy, which lets change have each of the catalog's answers.
func (s *servers) through(t *testing.T, name string, change func(*http.Response) error) string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: s.catalog.Address}) },
		ModifyResponse: change,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	t.Cleanup(proxy.Close)
	return strings.Replace(s.catalog.URL(name), s.catalog.Address, proxy.Listener.Addr().String(), 1)
}

func post(t *testing.T, h *testbed.Hotpath, source string, events ...string) {
	t.Helper()
	for batch := range slices.Chunk(events, 500) {
		body := fmt.Sprintf(`{"writeKey":%q,"batch":[%s]}`, source, strings.Join(batch, ","))
		require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", body).Status)
	}
}

// deliver returns once the table has the events.
func deliver(t *testing.T, h *testbed.Hotpath, events ...string) {
	t.Helper()
	post(t, h, "web", events...)
	h.WaitFor("the commit", func() bool { return h.Metric("hotpath_sink_backlog_events") == 0 })
}

func track(id, user string) string {
	return fmt.Sprintf(`{"type":"track","event":"Read","messageId":%q,"userId":%q}`, id, user)
}

// past is an event from March 2024, at a time such as "01T10:00".
func past(id, user, at string) string {
	return strings.Replace(track(id, user), "{", fmt.Sprintf(`{"timestamp":"2024-03-%s:00.000Z","receivedAt":"2024-03-%[1]s:00.000Z",`, at), 1)
}

func importEvents(t *testing.T, h *testbed.Hotpath, events ...string) string {
	t.Helper()
	file := testbed.WriteFile(t, t.TempDir(), "events.jsonl", strings.Join(events, "\n"))
	return h.CLI("import", "--sink", "lake", "--source", "web", file).Output(t)
}

// pyiceberg returns a table's events, and how many of its files each filter leaves.
func (s *servers) pyiceberg(t *testing.T, name string, filters ...string) (lines []string, files []int) {
	t.Helper()
	args := []string{testbed.Path(".tools/venv/bin/python"), "-W", "ignore", "testdata/read.py", "http://" + s.catalog.Address, s.minio.URL, "analytics." + name}
	output := testbed.Command{Args: append(args, filters...)}.Output(t)
	read := gjson.Parse(output[strings.Index(output, `{"rows"`):])
	for _, found := range read.Get("rows").Array() {
		var row table.Row
		for i, column := range table.Columns {
			if value := found.Get(column.Name); value.Type != gjson.Null {
				row[i] = table.Cell{Valid: true, Bytes: []byte(value.Str), Millis: value.Int() / 1000}
			}
		}
		lines = append(lines, string(row.AppendLine(nil)))
	}
	for _, count := range read.Get("files").Array() {
		files = append(files, int(count.Int()))
	}
	return lines, files
}

// clickHouse makes the views of `hotpath sql` in chdb, and returns a way to query them.
func (s *servers) clickHouse(t *testing.T, h *testbed.Hotpath, flags ...string) func(sql string) string {
	t.Helper()
	use := "USE " + s.chdb.NewDatabase(t) + "; "
	s.chdb.Text(t, use+h.CLI(append([]string{"sql", "--for", "clickhouse"}, flags...)...).Output(t))
	return func(sql string) string { return s.chdb.Text(t, use+sql) }
}

// ids are those that chdb reads, in order and with spaces between.
func (s *servers) ids(t *testing.T, h *testbed.Hotpath) string {
	t.Helper()
	return strings.ReplaceAll(s.clickHouse(t, h)("SELECT messageId FROM events ORDER BY messageId"), "\n", " ")
}

func sortedIDs(lines []string) []string {
	return slices.Sorted(slices.Values(testbed.MessageIDs(lines)))
}

func keysEndingIn(objects map[string][]byte, suffix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(objects)), func(key string) bool { return !strings.HasSuffix(key, suffix) })
}
