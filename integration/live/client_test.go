//go:build integration

package live_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/live/livetest"
	"hotpath/internal/live/patch"
	"hotpath/internal/testbed"
)

// script is a Node program that has the exports of live.js.
func script(t *testing.T, code string) testbed.Command {
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "live.mjs", string(live.Script()))
	testbed.WriteFile(t, dir, "main.mjs", "import { subscribe, applyPatch } from './live.mjs';\n"+code)
	return testbed.Command{Args: []string{testbed.Tool(t, "node"), "main.mjs"}, Dir: dir}
}

// A page prints each document and status that live.js gives it, and then spoils its copy.
type page struct{ *testbed.Process }

func openPage(t *testing.T, server, options string) page {
	return page{script(t, fmt.Sprintf(`subscribe('doc', (doc) => { console.log('n=' + doc.n); delete doc.n; }, {
		server: %q, pollInterval: 20, %s
		onStatus: (s) => console.log(s.transport + (s.stale ? ' stale' : '')),
		onError: (e) => console.log('error: ' + e.message),
		onRemove: () => console.log('n=none'),
	});`, server, options)).Start(t)}
}

func (p page) sees(line string, times int) {
	p.WaitFor(line, func() bool { return strings.Count("\n"+p.Output(), "\n"+line) >= times })
}

func (p page) shown() (documents []string) {
	for line := range strings.Lines(p.Output()) {
		if n, ok := strings.CutPrefix(line, "n="); ok {
			documents = append(documents, strings.TrimSpace(n))
		}
	}
	return documents
}

type node struct {
	*testbed.Hotpath
	t *testing.T
}

func startNode(t *testing.T, n int, settings string) node {
	h := node{testbed.NewHotpath(t, `live: {reconnect_within: 100ms, refresh_tokens: [editor], `+settings+`
  documents: [{name: doc, url: "file://doc.json", every: 10ms, version_field: version}]}`), t}
	h.publish(n)
	h.Start()
	return h
}

// publish writes versions that JavaScript's own numbers cannot tell apart.
func (h node) publish(n int) {
	testbed.ReplaceFile(h.t, h.Command.Dir, "doc.json", fmt.Sprintf(`{"n":%d,"version":1%030d,"padding":"%0200d"}`, n, n, 0))
}

// balance starts a proxy that sends each request where choose says, unless that answers it.
func balance(t *testing.T, choose func(http.ResponseWriter, *http.Request) *node) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h := choose(w, r); h != nil {
			httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: h.Address}).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func isStream(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "events") }

func TestTheClientAppliesEveryPatch(t *testing.T) {
	t.Parallel()
	var cases [][3]string
	pairs := livetest.Pairs()
	for seed := range 1000 {
		pair := pairs.Example(seed)
		if operations := patch.Diff([]byte(pair[0]), []byte(pair[1])); operations != nil {
			cases = append(cases, [3]string{pair[0], string(operations), pair[1]})
		}
	}
	text, err := json.Marshal(cases)
	require.NoError(t, err)

	output := script(t, `import assert from 'node:assert';
		const cases = `+string(text)+`.map((texts) => texts.map((text) => JSON.parse(text)));
		for (const [from, patch, to] of cases) assert.deepStrictEqual(applyPatch(from, patch), to);
		assert.throws(() => applyPatch({}, [{ op: 'add', path: '/__proto__/polluted', value: 1 }]));
		console.log(cases.length);`).Output(t)

	assert.Equal(t, fmt.Sprintln(len(cases)), output)
}

func TestTheClientNeverStepsBackOnANodeThatLags(t *testing.T) {
	t.Parallel()
	ahead, behind := startNode(t, 5, ""), startNode(t, 3, "")
	var current atomic.Pointer[node]
	current.Store(&ahead)
	server := balance(t, func(http.ResponseWriter, *http.Request) *node { return current.Load() })
	streaming, polling := openPage(t, server, ""), openPage(t, server, "stream: false,")
	streaming.sees("n=5", 1)
	polling.sees("n=5", 1)

	current.Store(&behind)
	ahead.Stop()
	behind.WaitFor("both pages to get the older document", func() bool {
		return behind.Metric("hotpath_live_events_total") == 1 && behind.Metric(`hotpath_http_requests_total{code="200",route="live"`) > 0
	})
	behind.publish(4)
	behind.WaitFor("a patch", func() bool { return behind.Metric("hotpath_live_events_total") == 2 })
	behind.publish(6)

	for _, p := range []page{streaming, polling} {
		p.sees("n=6", 1)
		assert.Equal(t, []string{"5", "6"}, p.shown())
	}
	assert.Equal(t, 2.0, behind.Metric(`hotpath_live_events_total{document="doc",kind="patch"`))
}

// openPages opens one page that streams and one that polls.
func openPages(t *testing.T, server string) pages {
	return pages{openPage(t, server, ""), openPage(t, server, "stream: false,")}
}

type pages []page

func (all pages) see(line string, times int) {
	for _, p := range all {
		p.sees(line, times)
	}
}

func (all pages) haveShown(t *testing.T, want ...string) {
	for _, p := range all {
		assert.Equal(t, want, p.shown())
	}
}

func TestWithoutAVersionFieldTheClientOrdersVersionsByTheirReads(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	start := func(n int) node {
		testbed.ReplaceFile(t, dir, "doc.json", fmt.Sprintf(`{"n":%d}`, n))
		h := testbed.StartHotpath(t, `live: {reconnect_within: 100ms, refresh_tokens: [editor], documents: [{name: doc, url: "file://`+dir+`/doc.json", every: 1h}]}`)
		h.WaitFor("its read", func() bool { return livetest.Status(t, h).Current != nil })
		return node{h, t}
	}
	behind, ahead := start(2), start(6)
	var current atomic.Pointer[node]
	current.Store(&ahead)
	all := openPages(t, balance(t, func(http.ResponseWriter, *http.Request) *node { return current.Load() }))
	all.see("n=6", 1)

	current.Store(&behind)
	ahead.Stop()
	all[0].sees("stream stale", 1)
	all[1].sees("poll stale", 1)
	testbed.ReplaceFile(t, dir, "doc.json", `{"n":7}`)
	behind.refresh()
	all.see("n=7", 1)
	all.haveShown(t, "6", "7")
}

func (h node) refresh() int {
	return testbed.Do(h.t, http.MethodPost, h.URL+"/v1/live/doc/refresh", "", "Authorization", "Bearer editor").Status
}

func TestAfterAVersionThatWasTooHighAndARestartTheClientIsStaleAndThenStepsBack(t *testing.T) {
	t.Parallel()
	h := startNode(t, 900, "")
	all := openPages(t, h.URL)
	all.see("n=900", 1)
	h.Stop()
	h.publish(5)
	restarted := time.Now()
	h.Start()
	all[0].sees("stream stale", 1)
	all[1].sees("poll stale", 1)

	all.see("n=5", 1)
	assert.GreaterOrEqual(t, time.Since(restarted), 10*time.Second)
	h.publish(6)
	all.see("n=6", 1)
	all.haveShown(t, "900", "5", "6")
	for _, p := range all {
		assert.Regexp(t, `n=5\n(stream|poll)\n`, p.Output())
	}
}

func TestAWithdrawalReachesThePageAndANodeThatHasYetToWithdrawDoesNotUndoIt(t *testing.T) {
	t.Parallel()
	first, second := startNode(t, 1, ""), startNode(t, 1, "")
	var current atomic.Pointer[node]
	current.Store(&first)
	all := openPages(t, balance(t, func(http.ResponseWriter, *http.Request) *node { return current.Load() }))
	all.see("n=1", 1)
	for _, h := range []node{first, second} {
		require.NoError(t, os.Remove(filepath.Join(h.Command.Dir, "doc.json")))
		h.WaitFor("a read", func() bool { return livetest.Status(t, h.Hotpath).Stale })
	}
	require.Equal(t, http.StatusNotFound, first.refresh())
	all.see("n=none", 1)

	current.Store(&second)
	first.Stop()
	second.WaitFor("both pages to get the stale document", func() bool {
		return second.Metric("hotpath_live_events_total") == 1 && second.Metric(`hotpath_http_requests_total{code="200",route="live"`) > 1
	})
	second.publish(2)
	all.see("n=2", 1)
	all.haveShown(t, "1", "none", "2")
}

func TestADocumentThatWentWhileThePageWasAwayIsRemoved(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `live: {reconnect_within: 100ms, documents: [{name: "d{id}", url: "file://d{id}.json"}]}`)
	path := testbed.WriteFile(t, h.Command.Dir, "doc.json", `{"n":1}`)
	all := openPages(t, h.Start().URL)
	all.see("n=1", 1)
	h.Stop()
	require.NoError(t, os.Remove(path))
	h.Start()
	all.see("n=none", 1)
}

func TestPollsShareARequestAndADocumentThatDoesNotFitGoesAlone(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `live: {documents: [{name: "d-{id}", url: "file://{id}.json"}]}`)
	testbed.WriteFile(t, h.Command.Dir, "small.json", `"x"`)
	testbed.WriteFile(t, h.Command.Dir, "large.json", `"`+strings.Repeat("x", 3<<20)+`"`)
	output := script(t, fmt.Sprintf(`for (const name of ['d-small', 'd-large', 'd-absent']) {
		const done = (result) => { console.log(name, result.code ?? result.length); subscription.close(); };
		const subscription = subscribe(name, done, { server: %q, stream: false, onError: done });
	}`, h.Start().URL)).Output(t)
	assert.ElementsMatch(t, []string{"d-small 1", "d-large 3145728", "d-absent unknown_document"}, strings.Split(strings.TrimSpace(output), "\n"))
}

func TestTheClientStepsBackWithAReset(t *testing.T) {
	t.Parallel()
	h := startNode(t, 900, "")
	all := openPages(t, h.URL)
	all.see("n=900", 1)
	h.publish(5)
	require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, h.URL+"/v1/live/doc/refresh?reset=1", "", "Authorization", "Bearer editor").Status)
	all.see("n=5", 1)
	h.publish(6)
	all.see("n=6", 1)
}

func TestTheClientLearnsThatThereIsNoVersion(t *testing.T) {
	t.Parallel()
	h := startNode(t, 1, "")
	p := openPage(t, h.URL, "")
	p.sees("n=1", 1)
	h.publish(2)
	p.sees("n=2", 1)
	assert.Equal(t, 1.0, h.Metric(`hotpath_live_events_total{document="doc",kind="patch"`))

	h.Stop()
	testbed.ReplaceFile(t, h.Command.Dir, "doc.json", "")
	h.Start()
	p.sees("stream stale", 1)
	h.publish(3)
	p.sees("n=3", 1)
}

func TestSubscriptionsToOneNameHaveTheirOwnParserAndABrokenOneHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	h := startNode(t, 1, "")
	p := page{script(t, fmt.Sprintf(`const server = %q;
		subscribe('doc', console.log, { server, parse: () => { throw new Error('a broken parser'); }, onError: (e) => console.log(e.message) });
		subscribe('doc', (doc) => {
			console.log('first ' + doc.n);
			if (doc.n === 1) subscribe('doc', (doc) => console.log('second ' + doc.n), { server, parse: (text) => JSON.parse(text, (_, v) => v === 2 ? 'two' : v) });
		}, { server });
		subscribe('paid', console.log, { server, token: () => '<html>\n</html>', onError: (e) => console.log(e.message) });`, h.URL)).Start(t)}
	p.sees("second 1", 1)
	h.publish(2)
	p.sees("first 2", 1)
	p.sees("second two", 1)
	p.sees("a broken parser", 1)
	p.sees("the token function did not return a JWT", 1)
}

func TestTheClientPollsWhileTheServerIsFullAndThenStreams(t *testing.T) {
	t.Parallel()
	h := startNode(t, 1, "max_viewers: 1,")
	other := livetest.Watch(t, http.DefaultClient, h.URL+"/v1/live/doc/events")
	p := openPage(t, h.URL, "")
	p.sees("poll", 1)
	h.publish(2)
	p.sees("n=2", 1)
	h.publish(1)
	p.sees("poll stale", 1)

	require.NoError(t, other.Body.Close())
	p.sees("stream stale", 1)
	h.publish(3)
	p.sees("n=3", 1)
	assert.Equal(t, []string{"1", "2", "3"}, p.shown())
}

func TestTheClientPollsBehindAProxyThatBuffersTheStream(t *testing.T) {
	t.Parallel()
	h := startNode(t, 1, "")
	p := openPage(t, balance(t, func(_ http.ResponseWriter, r *http.Request) *node {
		if isStream(r) {
			<-r.Context().Done()
			return nil
		}
		return &h
	}), "")

	p.sees("n=1", 1)
	p.sees("poll", 1)
}

func TestTheClientRecoversFromAStreamThatGoesSilentOrSendsABadPatch(t *testing.T) {
	t.Parallel()
	const start = "retry: 10\nheartbeat: 10\n\nevent: snapshot\nid: 000000000000000000000000\n" + `data: {"name":"doc","document":{"n":0}}` + "\n\n"
	for name, rest := range map[string]string{
		"silent":    "",
		"bad patch": "event: patch\nid: 1\n" + `data: {"name":"doc","patch":[{"op":"remove","path":"/absent"}]}` + "\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := startNode(t, 1, "")
			var answered atomic.Bool
			p := openPage(t, balance(t, func(w http.ResponseWriter, r *http.Request) *node {
				if answered.Swap(true) {
					return &h
				}
				_, _ = io.WriteString(w, start+rest)
				w.(http.Flusher).Flush()
				<-r.Context().Done()
				return nil
			}), "")

			p.sees("n=1", 1)
			assert.Equal(t, []string{"0", "1"}, p.shown())
		})
	}
}

func TestTheClientReportsTheServersRefusalAndLeavesNothingRunningOnceClosed(t *testing.T) {
	t.Parallel()
	h := startNode(t, 1, "")

	output := script(t, fmt.Sprintf(`const server = %q;
		const wrong = subscribe('wrong', console.log, { server, onError: (e) => { console.log(e.message); wrong.close(); } });
		const right = subscribe('doc', () => right.close(), { server });`, h.URL+"/")).Output(t)

	assert.Equal(t, `"/v1/live/wrong" names no document in live.documents`+"\n", output)
}
