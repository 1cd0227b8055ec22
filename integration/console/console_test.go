//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

const markup = "<b>bold</b><img src=x>"

func standIn(t *testing.T, status int, body string) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

// picky returns the URL of a receiver that turns down whatever has the word Poison.
func picky(t *testing.T) string {
	return sinktest.StartReceiver(t, func(r sinktest.Request, _ http.Header) int {
		if strings.Contains(r.Body, "Poison") {
			return http.StatusBadRequest
		}
		return http.StatusOK
	}).URL
}

func hungServer(t *testing.T) string {
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(s.Close)
	return s.URL
}

func TestEveryPageOfTheDemoWorksByKeyboardOnAPhone(t *testing.T) {
	t.Parallel()
	d := testbed.StartDemo(t, t.TempDir())
	b := open(t, d.AdminURL)
	b.shows("table", "fetch")
	assert.Equal(t, 5, eval[int](b, `document.querySelectorAll('.plot g > path:last-child[d^="M"]').length`), "lines in the charts")
	assert.NotEqual(t, b.background("light"), b.background("dark"))
	b.assertFitsAPhone()

	for _, page := range []struct{ title, selector, want string }{
		{"Events", "#stored", "Article Read"}, {"Fetch", ".figures", "Deadlines missed"},
		{"Live", "h2", "results"}, {"Carve", "table", "$.discount_cents"},
	} {
		b.visit(page.title)
		b.shows(page.selector, page.want)
		b.assertFitsAPhone()
	}
	assert.Empty(t, eval[[]string](b, `performance.getEntriesByType('resource').map((r) => r.name).filter((url) => !url.startsWith(location.origin))`))
}

func TestTheDebuggerShowsEventsAsTheyWereSentBehindAToken(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "admin_token: sesame")
	track := func(body string) {
		testbed.Do(t, http.MethodPost, "http://key:@"+h.Address+"/v1/track", body)
	}
	track(`{"userId":"ann","event":"` + markup + `\u202e","properties":{"id":12345678901234567890,"price":1.10,"long":"` + strings.Repeat("x", 5000) + `"}}`)
	track(`{"userId":"bob & co","event":"Signed Up"}`)
	track(`{"event":"` + markup + `"}`)

	b := open(t, strings.Replace(h.AdminURL, "//", "//admin:sesame@", 1)+"/#events")
	b.shows("#stored summary", markup+`\u202e`)
	b.shows("#rejected summary", "userId")
	b.press("#rejected summary", "\r")
	b.shows("#rejected pre", markup)
	assert.Zero(t, eval[int](b, `document.querySelectorAll('main b, main img').length`))
	b.press("#rejected summary", "\r")

	b.press("#stored details:last-child summary", "\r")
	b.shows("#stored pre", `"id": 12345678901234567890,`)
	b.shows("#stored pre", `"price": 1.10,`)
	b.shows(".heading", "held")
	b.assertFitsAPhone()
	track(`{"userId":"bob & co","event":"Late"}`)
	track(`{"userId":"cy"}`)
	b.shows("#rejected", `needs an "event"`)
	assert.NotContains(t, b.text("#stored"), "Late")
	b.shows("#stored [open]:focus-within", "ann")

	b.press("input[name=user]", "bob & co")
	b.shows("#stored", "Late")
	b.shows("#rejected", "Nothing recent matches")
	assert.NotContains(t, b.text("#stored"), "ann")
	assert.Equal(t, "#events?user=bob+%26+co", eval[string](b, "location.hash"))
	assert.Equal(t, "bob & co", eval[string](b, "document.activeElement.value"))

	b.press(".heading button", "\r")
	b.shows(".heading", "paused")
	b.press(".heading button", "\r")
	track(`{"userId":"bob & co","event":"Resumed"}`)
	b.shows("#stored", "Resumed")

	var advice []string
	for _, part := range []string{"Fetch", "Live", "Carve"} {
		b.visit("Overview")
		assert.Equal(t, "Overview\nEvents\nCatalog\nPipeline", b.text("nav a"))
		b.follow(fmt.Sprintf(`.tiles a[href="#%s"]`, strings.ToLower(part)))
		b.shows("h2", part+" is off")
		b.shows("main p", "no ingest: line, add that too")
		advice = append(advice, b.text("pre"))
	}
	h.Configure(strings.Join(advice, "\n"))
	h.Command.Env = []string{"FETCH_TOKEN=token"}
	h.CLI("check").Output(t)
}

func TestTroubleIsToldInWordsAndRepliesAreLinedUp(t *testing.T) {
	t.Parallel()
	proxy := testbed.FreeAddress(t)
	h := testbed.StartHotpath(t, fmt.Sprintf(`
ingest: {sinks: [{name: crm, url: "%s"}]}
live: {documents: [{name: scores, url: "file://scores.json", every: 20ms}]}
carve: {listen: "%s", monolith: "%s", routes: [{name: page, match: GET /page, to: "%s/page", shadow: 100}]}
shutdown_timeout: 100ms`,
		standIn(t, http.StatusBadGateway, ""), proxy,
		standIn(t, http.StatusOK, `{"a":1,"m":2,"z":3}`), standIn(t, http.StatusOK, `{"a":1,"b":"`+markup+`","m":2,"z":4}`)))
	testbed.Do(t, http.MethodPost, "http://key:@"+h.Address+"/v1/track", `{"userId":"ann","event":"Signed Up"}`)
	testbed.Do(t, http.MethodGet, "http://"+proxy+"/page", "")

	b := open(t, h.AdminURL)
	b.shows(".health", "The sink “crm” is failing, with 1 event waiting")
	b.shows(".health", "The document “scores” has no version to serve yet")
	b.shows("nav a:has(.dot)", "Pipeline\nLive")

	b.visit("Carve")
	b.shows("summary", "2 differences")
	b.press("summary", "\r")
	b.shows(".replies", "Candidate")
	assert.Contains(t, b.text("mark.cool"), `"z": 3`)
	assert.Contains(t, b.text("mark.accent"), markup)
	assert.NotContains(t, b.text("mark"), `"m"`, "a line that has only moved down is no difference")
	b.assertFitsAPhone()

	h.Stop()
	b.shows("#connection", "not answering")
	testbed.WriteFile(t, h.Command.Dir, "scores.json", "{}")
	h.Configure(`live: {documents: [{name: scores, url: "file://scores.json"}]}`)
	h.Start()
	b.visit("Overview")
	b.shows(".health", "Everything is healthy")
	require.Empty(t, b.text("#connection"))

	h.Kill()
	b.shows("#connection", "not answering")
	assert.NotContains(t, b.text(".health"), "healthy")
	b.follow(`.tiles a[href="#events"]`)
	h.Start()
	b.shows("h2", "Ingest is off")
	h.Configure(b.text("pre"))
	h.Command.Env = []string{"WEB_KEY=key"}
	h.CLI("check").Output(t)
}

func TestFailuresThatBringNo5xxAreNotCalledHealthy(t *testing.T) {
	t.Parallel()
	proxy := testbed.FreeAddress(t)
	h := testbed.StartHotpath(t, fmt.Sprintf(`
ingest: {sources: [{name: web, write_key: key}]}
fetch: {tokens: [token], stores: [{name: slow, url: "s3://bucket", endpoint: "%s"}]}
carve:
  listen: "%s"
  monolith: "%s"
  routes: [{name: tried, match: GET /a, to: "%[4]s", shadow: 100}, {name: used, match: GET /b, to: "%[4]s", shadow: 100, percent: 0.001}]
shutdown_timeout: 100ms`, hungServer(t), proxy, standIn(t, http.StatusOK, "1"), standIn(t, http.StatusOK, "2")))
	b := open(t, h.AdminURL)
	b.shows(".health", "No problem so far")

	testbed.Do(t, http.MethodPost, "http://retired:@"+h.Address+"/v1/track", `{"userId":"ann","event":"Signed Up"}`)
	testbed.Do(t, http.MethodPost, h.URL+"/v1/fetch/slow", `{"keys":["a"],"timeout_ms":20}`, "Authorization", "Bearer token")
	for _, path := range []string{"/a", "/b", "/b"} {
		testbed.Do(t, http.MethodGet, "http://"+proxy+path, "")
	}
	b.shows(".health", "1 request with events had a wrong or missing write key")
	b.shows(".health", "1 of 1 batches from the store “slow” missed their deadline")
	b.shows(".health", "“used” is set to answer 0.001% of users, and differed")
	assert.NotContains(t, b.text(".health"), "“tried”")

	b.visit("Fetch")
	b.shows("tr", "Reads of the store–––")
}
