//go:build integration

package lake

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/table"
	"hotpath/internal/testbed"
)

// forOldServer passes requests on without the settings that ClickHouse 18.16 does not know. While cut
// is set, it passes on only the first half of an insert.
func forOldServer(t *testing.T, server *testbed.ClickHouse, cut *atomic.Bool) (address string) {
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: server.Address})
		parameters := r.Out.URL.Query()
		for _, name := range []string{"async_insert", "insert_deduplication_token", "max_partitions_per_insert_block"} {
			parameters.Del(name)
		}
		r.Out.URL.RawQuery = parameters.Encode()
		if cut.Load() && parameters.Has("query") {
			body, _ := io.ReadAll(r.Out.Body)
			r.Out.ContentLength = int64(len(body) / 2)
			r.Out.Body = io.NopCloser(bytes.NewReader(body[:len(body)/2]))
		}
	}})
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

func TestTheWireAndItsErrorsOnARealServer(t *testing.T) {
	t.Parallel()
	server := testbed.StartClickHouse(t)
	database := server.NewDatabase(t)
	var cut atomic.Bool
	proxied := strings.Replace(server.URL(database), server.Address, forOldServer(t, server, &cut), 1)
	requireNamed := func(url, message string) {
		t.Helper()
		status, output := testbed.NewHotpath(t, withSinks(clickHouseSink(url))).CLI("check", "--connect").Run(t)
		assert.Equal(t, 1, status, output)
		assert.Regexp(t, `sink clickhouse \(.*\): .*`+message, output)
		assert.NotContains(t, output, "hush")
		assert.NotContains(t, output, testbed.ClickHousePassword)
	}

	requireNamed("clickhouse://default:hush@"+server.Address, "Wrong password")
	requireNamed("clickhouse://nobody:hush@"+server.Address, "Unknown user")
	requireNamed("clickhouse://default:hush@"+testbed.FreeAddress(t), "connection refused")
	requireNamed("clickhouses://default:hush@"+server.Address, "no answer")
	requireNamed(server.URL(database), "is absent and cannot be created: .*Syntax error")

	columns := make([]string, table.Width)
	for i, column := range table.Columns {
		columns[i] = column.Name + " Nullable(String)"
	}
	server.Text(t, "CREATE TABLE "+database+".events ("+strings.Join(columns, ", ")+") ENGINE = Memory")
	requireNamed(server.URL(database), "Unknown setting")
	requireNamed(strings.Replace(proxied, "default:", "reader:", 1), "readonly")

	sink := openClickHouse(t, proxied, false)
	require.NoError(t, sink.Check(t.Context()))
	lines := sinktest.Stored(t, "web", sinktest.Hostile(2, 300)...)
	batch := sinktest.Add(sink, lines...)
	cut.Store(true)
	sinktest.RequireOutage(t, sink.Flush(t.Context(), batch))
	require.Equal(t, "0", server.Text(t, "SELECT count() FROM "+database+".events"), "half a request stores nothing")

	cut.Store(false)
	require.NoError(t, sink.Flush(t.Context(), batch))
	rows := server.Text(t, "SELECT * FROM "+database+".events FORMAT JSONEachRow")
	requireSameEvents(t, lines, eventsOf(rows))
}

func TestASecureSinkTrustsOnlyItsAuthority(t *testing.T) {
	t.Parallel()
	chdb := testbed.StartChdb(t)
	cert := testbed.WriteCert(t, t.TempDir())
	address := testbed.FreeAddress(t)
	front := &http.Server{Addr: address, Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: chdb.Address})}
	go func() { _ = front.ListenAndServeTLS(cert.CertFile, cert.KeyFile) }()
	t.Cleanup(func() { _ = front.Close() })
	sink := clickHouseSink("clickhouses://" + address)

	h := testbed.NewHotpath(t, withSinks(sink+`, tls: {ca: "`+cert.CertFile+`"}, filter: {events: [Signed Up]}`))
	deliverAll(t, h, append(driftEvents(t), testbed.Track("u", "chosen")))
	assert.Equal(t, "chosen", chdb.Text(t, "SELECT messageId FROM default.events"))

	h.Configure(withSinks(sink))
	status, output := h.CLI("check", "--connect").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "certificate")
}
