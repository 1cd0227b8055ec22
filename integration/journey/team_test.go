//go:build integration && unix

package journey

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

const oldKey, newKey = "test-key", "new-key"

// segmentsWarehouse is what Segment has loaded before the move.
const segmentsWarehouse = `
CREATE ROLE segment;
CREATE SCHEMA web AUTHORIZATION segment;
SET ROLE segment;
CREATE TABLE web.tracks (id varchar(1024) PRIMARY KEY, received_at timestamptz, timestamp timestamptz, event text, user_id text);
CREATE TABLE web.order_completed (LIKE web.tracks INCLUDING ALL, revenue numeric);
INSERT INTO web.order_completed VALUES ('2022-ann', '2022-03-01', '2022-03-01', 'order_completed', 'ann', 100);
INSERT INTO web.tracks SELECT id, received_at, timestamp, event, user_id FROM web.order_completed;
RESET ROLE`

// segmentsLog is one file of Segment's S3 logs. Its first event is in the warehouse too.
const segmentsLog = `{"anonymousId":null,"channel":"server","context":{"library":{"name":"analytics-node","version":"6.0.0"}},"event":"Order Completed","integrations":{},"messageId":"2022-ann","originalTimestamp":"2022-03-01T00:00:00.000Z","projectId":"SOURCE-ID","properties":{"revenue":100},"receivedAt":"2022-03-01T00:00:00.000Z","sentAt":"2022-03-01T00:00:00.000Z","timestamp":"2022-03-01T00:00:00.000Z","type":"track","userId":"ann","version":2}
{"anonymousId":"laptop","event":"Order Completed","messageId":"2022-u123","projectId":"SOURCE-ID","properties":{"revenue":7.5},"receivedAt":"2022-03-01T00:10:00.000Z","timestamp":"2022-03-01T00:10:00.000Z","type":"track","userId":"u123","version":2}
{"anonymousId":"laptop","messageId":"2022-laptop","projectId":"SOURCE-ID","properties":{"path":"/"},"receivedAt":"2022-03-01T00:05:00.000Z","timestamp":"2022-03-01T00:05:00.000Z","type":"page","userId":null,"version":2}
`

// A team has what a team on Segment has, and a Hotpath that is yet to start.
type team struct {
	*testing.T
	guide    guide
	hotpath  *testbed.Hotpath
	segment  *sinktest.Receiver
	db       *testbed.Database
	archive  string
	settings string
}

func newTeam(t *testing.T) *team {
	m := &team{T: t, hotpath: testbed.NewHotpath(t, ""), archive: t.TempDir()}
	m.segment = sinktest.StartReceiver(t, func(r sinktest.Request, _ http.Header) int {
		key, _, _ := (&http.Request{Header: r.Header}).BasicAuth()
		if key != oldKey {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	postgres := testbed.StartPostgres(t)
	m.db = postgres.NewDatabase(t)
	m.db.Query(segmentsWarehouse)

	logs := testbed.StartMinIO(t, "old-logs")
	logs.Put("segment-logs/SOURCE-ID/1646092800000/1646093400000.5b1c0e0e.gz", gzipped(t, segmentsLog))
	path := filepath.Dir(m.hotpath.Command.Args[0]) + ":" + os.Getenv("PATH")
	m.hotpath.Command.Env = []string{"AWS_ENDPOINT_URL=" + logs.URL, "PATH=" + path, "ADMIN_URL=" + m.db.URL}

	m.guide = readGuide(t,
		"events.example.com", m.hotpath.Address,
		"db.example.com/analytics?sslmode=verify-full", postgres.Address+"/"+m.db.Name+"?sslmode=disable",
		"DATABASE analytics", "DATABASE "+m.db.Name,
		"https://${WEB_KEY}:@api.segment.io", "http://${WEB_KEY}:@"+m.segment.Listener.Addr().String(),
		`/srv/events"`, m.archive+`", roll_age: 100ms`,
		"node_modules/", testbed.Path("node_modules")+"/")
	return m
}

func gzipped(t *testing.T, text string) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return file.Bytes()
}

// run runs the commands under a heading, and returns what they print.
func (m *team) run(heading string) string {
	command := m.hotpath.Command
	command.Args = []string{"sh", "-ec", strings.Join(m.guide.blocks(heading, "sh"), "")}
	output := command.Output(m)
	m.Logf("%s:\n%s", heading, output)
	return output
}

// edit replaces what pattern matches in the settings.
func (m *team) edit(pattern, replacement string) {
	require.Regexp(m, pattern, m.settings)
	m.settings = regexp.MustCompile(pattern).ReplaceAllLiteralString(m.settings, replacement)
	m.hotpath.Configure(m.settings)
}

// visit opens a page that has Segment's stock snippet with the guide's one change, and runs script.
func (m *team) visit(script string) {
	const printSnippet = `console.log(require('@segment/snippet').min({apiKey: process.argv[1]}))`
	stock := testbed.Command{Dir: testbed.Path("."), Args: []string{testbed.Tool(m, "node"), "-e", printSnippet, oldKey}}.Output(m)
	snippet := strings.ReplaceAll(stock, "cdn.segment.com", m.hotpath.Address)
	line := m.guide.blocks("1. Send to both", "js")[0]
	require.Contains(m, snippet, strings.TrimSpace(line))

	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><title>Shop</title><script>", snippet, "</script>")
	}))
	m.Cleanup(site.Close)
	script = `(async () => { await new Promise((ready) => analytics.ready(ready));` + script + `})()`
	require.NoError(m, chromedp.Do(browser.Start(m, chromedp.IgnoreCertErrors),
		chromedp.Navigate("https://localhost:"+testbed.Port(site.Listener.Addr().String())),
		chromedp.Evaluate[chromedp.Void](script, chromedp.EvalAwaitPromise)))
}

// order sends an order of 1 as the team's back end does, and returns the status.
func (m *team) order(key, user, id string) int {
	body := fmt.Sprintf(`{"writeKey":%q,"userId":%q,"messageId":%q,"event":"Order Completed","properties":{"revenue":1}}`, key, user, id)
	return testbed.Do(m, http.MethodPost, m.hotpath.URL+"/v1/track", body).Status
}

// syncSegment loads what Segment has been sent into its tables, as its warehouse sync does.
func (m *team) syncSegment() {
	for _, line := range m.segment.Lines() {
		if gjson.Get(line, "type").Str != "track" {
			continue
		}
		field := gjson.GetMany(line, "messageId", "timestamp", "userId", "properties.revenue")
		row := fmt.Sprintf("'%s', now(), '%s', 'order_completed', '%s'", field[0], field[1], field[2])
		m.db.Query(fmt.Sprintf("INSERT INTO web.tracks VALUES (%s); INSERT INTO web.order_completed VALUES (%[1]s, %s)", row, field[3]))
	}
}

func (m *team) awaitDelivery() {
	testbed.WaitFor(m, "the sinks to catch up", func() bool { return m.hotpath.Metric("hotpath_sink_backlog_events") == 0 })
}

func (m *team) archived() []string { return testbed.ArchiveLines(m, m.archive) }
