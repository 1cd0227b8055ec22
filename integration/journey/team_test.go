//go:build integration && unix

package journey

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

const oldKey, newKey, adminToken = "test-key", "new-key", "a-token-for-the-test"

// A team has what a team on Segment has, and two nodes that are yet to start.
type team struct {
	*testing.T
	guide guide
	nodes []*testbed.Hotpath
	// proxy is the address that clients know.
	proxy     string
	segment   *segment
	amplitude *sinktest.Receiver
	db        *testbed.Database
	bucket    *testbed.MinIO

	settings, dotEnv string
}

func newTeam(t *testing.T) *team {
	postgres := testbed.StartPostgres(t)
	m := &team{
		T: t, nodes: []*testbed.Hotpath{testbed.NewHotpath(t, ""), testbed.NewHotpath(t, "")}, proxy: testbed.FreeAddress(t),
		db: postgres.NewDatabase(t), bucket: testbed.StartMinIO(t, "acme"), amplitude: sinktest.StartReceiver(t, sinktest.Always(http.StatusOK)),
	}
	m.segment = startSegment(t, m.db, m.bucket)
	for _, node := range m.nodes {
		node.Command.Env = []string{
			"PATH=" + filepath.Dir(node.Command.Args[0]) + ":" + os.Getenv("PATH"), "AWS_ENDPOINT_URL=" + m.bucket.URL, "ADMIN_URL=" + m.db.URL,
			"HOTPATH_ACTIONS_PACKAGE=" + testbed.Path(".tools/actions/node_modules/@segment/action-destinations"),
		}
	}
	cert := testbed.WriteCert(t, t.TempDir())
	require.NoError(t, os.Rename(cert.KeyFile, cert.CertFile+".key")) // HAProxy looks for it there.

	m.guide = readGuide(t, "docs/leaving-segment.md",
		"listen: \":8080\"\nadmin_listen: \":8089\"\n", "",
		"http://10.0.0.11:8089", m.nodes[0].AdminURL,
		"http://10.0.0.12:8089", m.nodes[1].AdminURL,
		"10.0.0.10", "127.0.0.1",
		":443 ssl crt /etc/haproxy/events.pem", m.proxy+" ssl crt "+cert.CertFile,
		"events.example.com", m.proxy,
		"YOUR_WRITE_KEY", oldKey,
		"db.example.com/analytics?sslmode=verify-full", postgres.Address+"/"+m.db.Name+"?sslmode=disable",
		"DATABASE analytics", "DATABASE "+m.db.Name,
		"https://${WEB_KEY}:@api.segment.io", "http://${WEB_KEY}:@"+m.segment.Listener.Addr().String(),
		"url: s3://acme/events", "url: s3://acme/events\n      roll_age: 100ms",
		"url: actions://amplitude", "url: actions://amplitude\n      endpoint: "+m.amplitude.URL,
		"node_modules/", testbed.Path("node_modules")+"/")
	return m
}

// shell runs a command in a node's folder, and returns what it prints.
func (m *team) shell(node *testbed.Hotpath, line string) string {
	command := node.Command
	command.Args = []string{"bash", "-o", "pipefail", "-c", line}
	output := command.Output(m)
	m.Logf("$ %s\n%s", strings.TrimSpace(line), output)
	return output
}

// run runs the commands under a heading on the first node, or where they say on each.
func (m *team) run(heading string) (output string) {
	for line := range strings.Lines(strings.Join(m.guide.blocks(heading, "sh"), "")) {
		output += m.shell(m.nodes[0], line)
		if strings.Contains(line, "# on each node") {
			output += m.shell(m.nodes[1], line)
		}
	}
	return output
}

func (m *team) reload() {
	for _, node := range m.nodes {
		m.shell(node, "hotpath reload")
	}
}

// psql runs statements as the database's admin, and returns their rows.
func (m *team) psql(statements string) string {
	file := testbed.WriteFile(m, m.TempDir(), "query.sql", statements)
	return strings.TrimSpace(m.shell(m.nodes[0], `psql "$ADMIN_URL" -qAt -v ON_ERROR_STOP=1 -f `+file))
}

// read returns a file that a command has written.
func (m *team) read(name string) string {
	text, err := os.ReadFile(filepath.Join(m.nodes[0].Command.Dir, name))
	require.NoError(m, err)
	return string(text)
}

// write gives each node a file.
func (m *team) write(name, text string) {
	for _, node := range m.nodes {
		testbed.WriteFile(m, node.Command.Dir, name, text)
	}
}

func (m *team) addToEnv(variables ...string) {
	m.dotEnv += strings.Join(variables, "\n") + "\n"
	m.write(".env", m.dotEnv)
}

// edit replaces what pattern matches in each node's settings.
func (m *team) edit(pattern, replacement string) {
	require.Regexp(m, pattern, m.settings)
	m.settings = regexp.MustCompile(pattern).ReplaceAllLiteralString(m.settings, replacement)
	for _, node := range m.nodes {
		node.Configure(m.settings)
	}
}

const shopPage = `<!doctype html><title>Shop</title>` + browser.ImportMap + `
<script>%s
const banner = {answered: Promise.resolve(), choices: {Analytics: %t}};</script>
<script type="module">%s</script>`

// visit opens a page that has Segment's stock snippet with the guide's changes, and runs script once the
// visitor has answered the banner. It returns their cookies.
func (m *team) visit(consents bool, script string) (cookies string) {
	const printSnippet = `console.log(require('@segment/snippet').min({apiKey: process.argv[1], load: false}))`
	stock := testbed.Command{Dir: testbed.Path("."), Args: []string{testbed.Tool(m, "node"), "-e", printSnippet, oldKey}}.Output(m)
	snippet := strings.ReplaceAll(stock, "cdn.segment.com", m.proxy)
	changes := m.guide.blocks("2. Change the clients", "js")
	require.Contains(m, snippet, strings.TrimSpace(changes[0]))

	pages := http.NewServeMux()
	pages.HandleFunc("/npm/", browser.ServeNPM)
	pages.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, shopPage, snippet, consents, changes[1]) })
	site := httptest.NewTLSServer(pages)
	m.Cleanup(site.Close)

	ctx := browser.Start(m, chromedp.IgnoreCertErrors)
	require.NoError(m, chromedp.Do(ctx, chromedp.Navigate("https://localhost:"+testbed.Port(site.Listener.Addr().String()))))
	cookies, err := chromedp.Run(ctx, chromedp.Evaluate[string](`(async () => {
	  while (!window.analytics.initialized) await new Promise((again) => setTimeout(again, 20));
	  `+script+`
	  return document.cookie;
	})()`, chromedp.EvalAwaitPromise))
	require.NoError(m, err)
	return cookies
}

// track sends an event through the proxy as the team's back end does, and returns the status.
func (m *team) track(key, user, id, members string) int {
	body := fmt.Sprintf(`{"writeKey":%q,"userId":%q,"messageId":%q,%s}`, key, user, id, members)
	return testbed.Do(m, http.MethodPost, "https://"+m.proxy+"/v1/track", body).Status
}

// order sends two orders of 1, which the proxy gives to a node each. Their ids end in -1 and -2.
func (m *team) order(status int, key, user, id string) {
	m.Helper()
	for _, ending := range []string{"-1", "-2"} {
		require.Equal(m, status, m.track(key, user, id+ending, `"event":"Order Completed","properties":{"revenue":1}`))
	}
}

func (m *team) ask(node *testbed.Hotpath, path string) gjson.Result {
	reply := testbed.Do(m, http.MethodGet, node.AdminURL+path, "", "Authorization", "Bearer "+adminToken)
	require.Equal(m, http.StatusOK, reply.Status, reply.Body)
	return gjson.Parse(reply.Body)
}

// awaitDelivery waits until no node has a backlog or a replay.
func (m *team) awaitDelivery() {
	isBusy := func(sink gjson.Result) bool {
		return sink.Get("backlog_events").Int() > 0 || sink.Get("replay").Exists()
	}
	for _, node := range m.nodes {
		testbed.WaitFor(m, "the sinks to catch up", func() bool { return !slices.ContainsFunc(m.ask(node, "/api/sinks").Array(), isBusy) })
	}
}

func (m *team) archived() (lines []string) {
	for _, file := range m.bucket.Objects("events/dt=") {
		lines = append(lines, testbed.GzipLines(m, file)...)
	}
	return lines
}

func (m *team) blocked() (lines []string) {
	for _, node := range m.nodes {
		lines = append(lines, testbed.ArchiveLines(m, filepath.Join(node.Command.Dir, "data", "blocked"))...)
	}
	return lines
}

func (m *team) sentToAmplitude() (bodies string) {
	for _, request := range m.amplitude.Requests() {
		bodies += request.Body + "\n"
	}
	return bodies
}
