//go:build integration

package sdk_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/segmentio/analytics-go/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

// Each SDK sends this many tracks, numbered from 0, and one event of each other type.
const tracks = 120

func TestDuckDBFindsEveryEventThatTheRealSDKsSent(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "")
	h.Command.Env = []string{"HOTPATH_WRITE_KEYS=node=node-key python=python-key go=go-key browser=browser-key batching=batching-key"}
	h.Start()

	testbed.Command{Args: []string{testbed.Tool(t, "node"), "testdata/node.mjs", h.URL, strconv.Itoa(tracks)}}.Output(t)
	testbed.Command{Args: []string{testbed.Path(".tools/venv/bin/python"), "testdata/python.py", h.URL, strconv.Itoa(tracks)}}.Output(t)
	sendFromGo(t, h.URL)
	sendFromChromium(t, h)
	require.Zero(t, h.Stop())

	query := func(sql string) string {
		return strings.TrimSpace(testbed.Command{Dir: h.Command.Dir, Args: []string{
			testbed.Tool(t, "duckdb"), "-csv", "-noheader", "-c", "SET autoinstall_known_extensions = false",
			"-c", strings.Replace(sql, "events", "read_json('data/events/**/*.jsonl.gz', union_by_name = true)", 1),
		}}.Output(t))
	}
	var want []string
	for _, source := range []string{"batching", "browser", "go", "node", "python"} {
		want = append(want, fmt.Sprintf("%s,%d,%[2]d,6,%d,héllo 😀", source, tracks+5, tracks*(tracks-1)/2))
	}
	assert.Equal(t, strings.Join(want, "\n"), strings.ReplaceAll(query(`SELECT sourceName, count(*), count(DISTINCT messageId), count(DISTINCT type), sum(properties.n), max(properties.note)
		FROM events WHERE dt = receivedAt::DATE AND timestamp > '2026-01-01' GROUP BY 1 ORDER BY 1`), `"`, ""))
	assert.Equal(t, "127.0.0.1", query(`SELECT DISTINCT context.ip FROM events WHERE sourceName IN ('browser', 'batching')`))
}

func sendFromGo(t *testing.T, url string) {
	client, err := analytics.NewWithConfig("go-key", analytics.Config{Endpoint: url, BatchSize: 50})
	require.NoError(t, err)
	for n := range tracks {
		require.NoError(t, client.Enqueue(analytics.Track{UserId: "u1", Event: "Counted", Properties: analytics.Properties{"n": n, "note": "héllo 😀"}}))
	}
	for _, message := range []analytics.Message{
		analytics.Identify{UserId: "u1"}, analytics.Page{UserId: "u1", Name: "Home"}, analytics.Screen{UserId: "u1", Name: "Main"},
		analytics.Group{UserId: "u1", GroupId: "g1"}, analytics.Alias{UserId: "u1", PreviousId: "u0"},
	} {
		require.NoError(t, client.Enqueue(message))
	}
	require.NoError(t, client.Close())
}

// The page sets nothing but cdnURL, and for the second key, batching.
const pageScript = `(async () => {
  const batching = {integrations: {'Segment.io': {deliveryStrategy: {strategy: 'batching', config: {size: 25, timeout: 50}}}}};
  for (const [writeKey, options] of [['browser-key', {}], ['batching-key', batching]]) {
    const [analytics] = await AnalyticsNext.AnalyticsBrowser.load({writeKey, cdnURL: %q}, options);
    await analytics.identify('u1', {plan: 'pro'});
    await Promise.all([
      ...Array.from({length: %d}, (_, n) => analytics.track('Counted', {n, note: 'héllo 😀'})),
      analytics.page('Home'), analytics.screen('Main'), analytics.group('g1'), analytics.alias('u2'),
    ]);
  }
})()`

func sendFromChromium(t *testing.T, h *testbed.Hotpath) {
	site := http.NewServeMux()
	site.Handle("/", http.FileServer(http.Dir(testbed.Path("node_modules/@segment/analytics-next/dist/umd"))))
	site.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><title>Shop</title><script src="/index.js"></script>`)
	})
	origin := httptest.NewServer(site)
	defer origin.Close()

	require.NoError(t, chromedp.Do(browser.Start(t),
		chromedp.Navigate(strings.Replace(origin.URL, "127.0.0.1", "localhost", 1)),
		chromedp.Evaluate[chromedp.Void](fmt.Sprintf(pageScript, h.URL, tracks), chromedp.EvalAwaitPromise),
	))
	h.WaitFor("the browser's last batch", func() bool { return h.Metric(`hotpath_ingest_events_total{outcome="stored"`) >= 5*(tracks+5) })
}
