//go:build integration

package live_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

// A tab is a page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) tab {
	ctx := browser.Start(t, chromedp.IgnoreCertErrors)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(url)))
	return tab{t, ctx}
}

func (b tab) evaluate(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

func (b tab) waitFor(condition string) {
	b.t.Helper()
	testbed.WaitFor(b.t, condition, func() bool { return b.evaluate(condition) == "true" })
}

func (b tab) shows(id, want string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf("document.getElementById(%q).textContent.includes(%q)", id, want))
}

func (b tab) showsLive() {
	b.t.Helper()
	b.waitFor(`document.getElementById("status").className === "live"`)
}

func totals(version, votes int) string {
	return fmt.Sprintf(`{"version":%d,"races":45,"counted":0.5,"padding":"%0200d",
		"parties":{"<b>Harbour</b>":"blue","Meadow":"green"},"votes":{"<b>Harbour</b>":%d,"Meadow":0}}`, version, 0, votes)
}

// Over HTTP/1.1 a browser opens six connections to a host, so the page's 21 documents need one stream.
func TestTheElectionPageFollowsManyRacesFromAnotherOriginAndIsHonestAfterARestart(t *testing.T) {
	t.Parallel()
	example, site := t.TempDir(), testbed.FreeAddress(t)
	require.NoError(t, os.CopyFS(example, os.DirFS(testbed.Path("examples/election"))))
	testbed.Command{Args: []string{testbed.Tool(t, "node"), filepath.Join(example, "count.mjs"), testbed.Port(site)}}.Serve(t, site)

	settings, err := os.ReadFile(filepath.Join(example, "hotpath.yaml"))
	require.NoError(t, err)
	h := testbed.NewHotpath(t, strings.NewReplacer(
		"live:", "live:\n  reconnect_within: 200ms",
		"file://results/totals.json\"", "file://totals.json\", every: 20ms",
		", max_age: 10s", "",
		"file://results/", "file://"+example+"/results/",
	).Replace(string(settings)))
	publish := func(text string) { testbed.ReplaceFile(t, h.Command.Dir, "totals.json", text) }
	publish(totals(1, 100))
	h.Start()

	page := openTab(t, "http://"+site+"/?server="+h.URL)
	page.shows("counted", "100 votes")
	page.shows("parties", "<b>Harbour</b>")
	const allRacesShown = `[...document.querySelectorAll("#races li")].filter((li) => !li.textContent.includes("Waiting")).length === 20`
	page.waitFor(allRacesShown)
	page.showsLive()
	h.WaitFor("one stream", func() bool { return h.Metric("hotpath_live_streams") == 1 && h.Metric("hotpath_live_viewers") == 21 })

	page.evaluate(`(choice.value = 21, choice.dispatchEvent(new Event("change")))`)
	page.shows("races", "Race 40")
	page.waitFor(allRacesShown)
	publish(totals(2, 200))
	page.shows("counted", "200 votes")
	assert.Equal(t, 1.0, h.Metric(`hotpath_live_events_total{document="results",kind="snapshot"`), "each new stream resumes")
	assert.Equal(t, 1.0, h.Metric(`hotpath_live_events_total{document="results",kind="patch"`))

	require.Equal(t, 0, h.Stop())
	page.shows("status", "Offline")
	publish(`{"version":3,`)
	h.Start()
	page.shows("status", "Live; the count is delayed")
	assert.Empty(t, page.evaluate(`document.getElementById("status").className`))

	publish(totals(3, 300))
	page.shows("counted", "300 votes")
	page.showsLive()

	counted, err := os.ReadFile(filepath.Join(example, "results/totals.json"))
	require.NoError(t, err)
	publish(string(counted))
	page.shows("parties", "Summit")
}

func TestTheElectionPageShowsAStoppedCountAWithdrawnRaceAndAHungServer(t *testing.T) {
	t.Parallel()
	example, site := t.TempDir(), testbed.FreeAddress(t)
	require.NoError(t, os.CopyFS(example, os.DirFS(testbed.Path("examples/election"))))
	count := testbed.Command{Args: []string{testbed.Tool(t, "node"), filepath.Join(example, "count.mjs"), testbed.Port(site)}}.Serve(t, site)
	settings, err := os.ReadFile(filepath.Join(example, "hotpath.yaml"))
	require.NoError(t, err)
	h := testbed.StartHotpath(t, strings.NewReplacer(
		"live:", "live:\n  reconnect_within: 200ms\n  heartbeat: 500ms", "max_age: 10s", "max_age: 3s", "withdraw_after: 5s", "withdraw_after: 0s",
		"file://results/", "file://"+example+"/results/",
	).Replace(string(settings)))
	page := openTab(t, "http://"+site+"/?server="+h.URL)
	page.showsLive()

	h.Signal(syscall.SIGSTOP)
	page.waitFor(`document.getElementById("status").className === ""`)
	h.Signal(syscall.SIGCONT)
	page.showsLive()

	count.Kill()
	page.shows("status", "Live; the count is delayed")
	require.NoError(t, os.Remove(filepath.Join(example, "results/2.json")))
	page.shows("races", "Race 2Withdrawn")
	testbed.ReplaceFile(t, example, "results/2.json", `{"version":"2999-01-01T00:00:00Z","counted":1,"votes":{"Meadow":1}}`)
	page.shows("races", "Race 2Meadow")
}

// site serves a page that runs code with subscribe, and /token.
func site(t *testing.T, h *testbed.Hotpath, token func() string, code string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			_, _ = io.WriteString(w, token())
			return
		}
		_, _ = fmt.Fprintf(w, `<!doctype html><script>var seen = {}, statuses = {}, errors = [];</script><script type="module">
			import { subscribe } from '%s/v1/live.js';
			const follow = (name, options) => subscribe(name, (doc) => { seen[name] = doc; }, {
				pollInterval: 50, onStatus: (s) => { statuses[name] = s.transport; }, onError: (e) => errors.push(e.code), ...options,
			});
			%s</script>`, h.URL, code)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestABrowserKeepsUpWithPrivateDocumentsOverHTTPSAsTokensEndAndTheSecretChanges(t *testing.T) {
	t.Parallel()
	tls := testbed.WriteCert(t, t.TempDir()).Settings()
	settings := func(secret string) string {
		return tls + `access_log: true
live: {reconnect_within: 100ms, documents: [
  {name: free, url: "file://free.json", every: 20ms}, {name: "paid-{id}", url: "file://{id}.json", every: 20ms, secret: ` + secret + `}]}`
	}
	h := testbed.NewHotpath(t, settings("first"))
	publish := func(text string) {
		for _, name := range []string{"free", "a", "b", "c"} {
			testbed.ReplaceFile(t, h.Command.Dir, name+".json", text)
		}
	}
	publish("1")
	h.Start()
	var issued atomic.Int32
	var secret atomic.Value
	secret.Store("first")
	token := func() string {
		lasts := time.Hour
		if issued.Add(1) == 1 {
			lasts = 3 * time.Second
		}
		return livetest.Token(secret.Load().(string), lasts, "paid-{id}")
	}

	page := openTab(t, site(t, h, token, `
		const token = async () => (await fetch('/token')).text();
		follow('free'); follow('paid-a', { token }); follow('paid-b', { token, stream: false }); follow('absent');`))
	page.waitFor(`seen.free === 1 && seen['paid-a'] === 1 && seen['paid-b'] === 1 && errors.includes('unknown_document')`)
	h.WaitFor("a new token", func() bool { return issued.Load() >= 2 })
	publish("2")
	page.waitFor(`seen.free === 2 && seen['paid-a'] === 2 && seen['paid-b'] === 2 && statuses['paid-a'] === 'stream'`)
	assert.EqualValues(t, 2, issued.Load(), "subscriptions share a token")

	secret.Store("second")
	h.Configure(settings("second"))
	h.CLI("reload").Output(t)
	publish("3")
	page.waitFor(`seen.free === 3 && seen['paid-a'] === 3 && seen['paid-b'] === 3 && statuses['paid-a'] === 'stream'`)

	h.Stop()
	assert.Contains(t, h.Output(), "/v1/live-events")
	assert.NotContains(t, h.Output(), "eyJ", "which begins every token")
}

func TestABrowserPollsTwentyRacesWhileItCannotStream(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `live: {max_viewers: 1, reconnect_within: 100ms, documents: [{name: "race-{id}", url: "file://{id}.json", every: 50ms}]}`)
	publish := func(text string) {
		for id := range 20 {
			testbed.ReplaceFile(t, h.Command.Dir, fmt.Sprint(id, ".json"), text)
		}
	}
	publish("1")
	other := livetest.Watch(t, http.DefaultClient, h.Start().URL+"/v1/live/race-0/events")
	page := openTab(t, site(t, h, nil, `for (let id = 0; id < 20; id++) follow('race-' + id, { pollInterval: 300 });`))
	all := func(of, value string) {
		t.Helper()
		page.waitFor(fmt.Sprintf("Object.values(%s).filter((value) => value === %s).length === 20", of, value))
	}

	all("seen", "1")
	publish("2")
	all("seen", "2")
	all("statuses", "'poll'")
	page.waitFor(`performance.getEntriesByType("resource").some(({ name }) => name.includes("/v1/live?name=race-0&name=race-1&name=race-10&"))`)
	assert.Equal(t, "false", page.evaluate(`performance.getEntriesByType("resource").some(({ name }) => name.includes("/v1/live/"))`))
	require.NoError(t, other.Body.Close())
	all("statuses", "'stream'")
	publish("3")
	all("seen", "3")
}
