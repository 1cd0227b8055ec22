package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

var token = []string{"Authorization", "Bearer s3cret"}

func nameOf(h *testbed.Hotpath) string { return strings.TrimPrefix(h.AdminURL, "http://") }

func peersOf(urls ...string) string {
	return fmt.Sprintf("admin_token: s3cret\npeers: [\"%s\"]\n", strings.Join(urls, `", "`))
}

// startFleet starts a node for each of the settings, and returns the lines that make them peers.
func startFleet(t *testing.T, settings ...string) (nodes []*testbed.Hotpath, peers string) {
	var urls []string
	for range settings {
		nodes = append(nodes, testbed.NewHotpath(t, ""))
		urls = append(urls, nodes[len(nodes)-1].AdminURL)
	}
	peers = peersOf(urls...)
	for i, h := range nodes {
		h.Configure(peers + settings[i])
		h.Start()
	}
	return nodes, peers
}

func fails(t *testing.T, h *testbed.Hotpath, args ...string) string {
	t.Helper()
	status, output := h.CLI(args...).Run(t)
	require.Equal(t, 1, status, output)
	return output
}

func sortedIDs(lines []string) []string {
	return slices.Sorted(slices.Values(testbed.MessageIDs(lines)))
}

func TestAReplayFillsTheRowsOfEveryNode(t *testing.T) {
	t.Parallel()
	nodes, peers := startFleet(t, "", "", "live: {documents: [{name: a, url: 'file://a.json'}]}")
	a, b, lake := nodes[0], nodes[1], t.TempDir()
	a.Send(testbed.Track("ann", "m1"), testbed.Track("bob", "m2"))
	b.Send(testbed.Track("ann", "m3"))
	addSink := func(h *testbed.Hotpath) {
		h.Configure(peers + fmt.Sprintf(`ingest: {sinks: [{name: archive, url: "file://data/events"}, {name: lake, url: %q, roll_age: 100ms}]}`, "file://"+lake))
		h.CLI("reload").Output(t)
	}
	assert.Contains(t, fails(t, a, "replay", "--sink", "lake", "--since", "1h"), nameOf(b))

	addSink(a)
	output := fails(t, a, "replay", "--sink", "lake", "--since", "1h", "--until", "59m")
	assert.Regexp(t, nameOf(b)+": .*lake(.|\n)*incomplete", output)
	assert.NotContains(t, output, "replaying")
	a.WaitFor("that replay to end", func() bool { return !strings.Contains(a.CLI("status").Output(t), "(replay)") })

	addSink(b)
	assert.Contains(t, a.CLI("replay", "--sink", "lake", "--since", "1h").Output(t), "on "+nameOf(a)+", "+nameOf(b)+";")
	a.WaitFor("all rows", func() bool { return len(testbed.ArchiveLines(t, lake)) == 3 })
	assert.Equal(t, []string{"m1", "m2", "m3"}, sortedIDs(testbed.ArchiveLines(t, lake)))
}

func TestStatusHasARowForEachNodeAndSaysHowTheyDiffer(t *testing.T) {
	t.Parallel()
	const same = `ingest: {sources: [{name: web, write_key: test-key}], steps: [{if: {$.event: "A*"}, set: {$.event: B}}], privacy: {drop: [$..email]}}`
	nodes, peers := startFleet(t, same, same)
	a, b := nodes[0], nodes[1]
	a.Configure(peersOf(b.AdminURL, "dns+http://localhost:"+testbed.Port(nameOf(b)), "http://localhost:"+testbed.Port(nameOf(b))) + same)
	a.CLI("reload").Output(t)
	status := gjson.Parse(a.CLI("status", "--json").Output(t))
	assert.JSONEq(t, fmt.Sprintf("[%q,%q]", nameOf(b), nameOf(a)), status.Get("nodes.#.name").Raw)
	assert.NotContains(t, a.CLI("status").Output(t), "differ")

	b.Configure(peers + strings.Replace(same, "test-key", "other-key", 1))
	assert.Contains(t, b.CLI("reload").Output(t), "warning: "+nameOf(a)+" still has the old ingest.sources;")
	assert.NotContains(t, b.CLI("reload").Output(t), "warning")
	assert.Contains(t, b.CLI("sql").Output(t), "leaves out the peers' events")
	testbed.WriteFile(t, a.Command.Dir, "hotpath.yaml", "peers: [") // The running server's settings count.
	assert.Contains(t, a.CLI("status").Output(t), "settings differ: ingest.sources\n")
	assert.NotContains(t, a.CLI("status", "--local").Output(t), nameOf(b))
}

func TestNoCommandSucceedsWithoutANode(t *testing.T) {
	t.Parallel()
	nodes, _ := startFleet(t, "", "")
	a, b := nodes[0], nodes[1]
	a.Send(testbed.Track("ann", "m1"))
	b.Send(testbed.Track("bob", "m2"), `{"type":"track","event":"Signed Up","userId":"bob","properties":{"plan":"pro"}}`)
	count := func(h *testbed.Hotpath, more ...string) string {
		return gjson.Get(h.CLI(append([]string{"catalog", "--json"}, more...)...).Output(t), `events.0.[count,properties.0.types]`).Raw
	}
	assert.Equal(t, `[3,{"string":1}]`, count(a))
	assert.Equal(t, `[1]`, count(a, "--local"))

	b.Kill()
	for _, args := range [][]string{
		{"status"}, {"status", "--json"}, {"catalog"}, {"plan", "init"}, {"replay", "--sink", "archive", "--since", "1h"}, {"replay", "--sink", "archive", "--cancel"},
		{"erase", "--user", "cy"}, {"erase", "--user", "cy", "--dry-run"}, {"erase", "--lift", "--user", "cy"},
	} {
		output := fails(t, a, args...)
		assert.Regexp(t, nameOf(b)+".* did not answer", output, args)
		assert.NotRegexp(t, "health: ok|replaying to|cancelled|lifted", output, args)
	}
	a.CLI("status", "--local").Output(t)

	// The stopped node's own commands read its folder, and ask the others.
	assert.Contains(t, fails(t, b, "status"), nameOf(b)+" did not answer: it is not running")
	assert.Equal(t, `[3,{"string":1}]`, count(b))
	assert.True(t, gjson.Get(b.CLI("erase", "--user", "bob", "--json").Output(t), "complete").Bool())
}

func TestTailFollowsEveryNodeThroughAStopAndAHang(t *testing.T) {
	t.Parallel()
	nodes, _ := startFleet(t, "", "")
	a, b := nodes[0], nodes[1]
	tail := a.CLI("tail").Start(t)
	shows := func(text string) { tail.WaitFor(text, func() bool { return strings.Contains(tail.Output(), text) }) }
	shows("on 2 of 2 nodes")
	a.Send(testbed.Track("ann", "twice"), testbed.Track("ann", "at-a"))
	b.Send(testbed.Track("ann", "twice"), testbed.Track("ann", "at-b"), `{"type":"track"}`)
	shows("at-a")
	shows("at-b")
	shows(nameOf(b) + ": rejected")
	assert.Equal(t, 1, strings.Count(tail.Output(), "twice"))

	b.Kill()
	shows(nameOf(b) + ": it no longer answers")
	a.Send(testbed.Track("ann", "later"))
	shows("later")

	says := func(text string, times int) {
		tail.WaitFor(text, func() bool { return strings.Count(tail.Output(), nameOf(b)+": "+text) >= times })
	}
	b.Start()
	says("it answers", 1)
	b.Send(testbed.Track("ann", "restarted"))
	shows("restarted")

	b.Signal(syscall.SIGSTOP)
	says("it no longer answers", 2)
	b.Signal(syscall.SIGCONT)
	says("it answers", 2)
	b.Send(testbed.Track("ann", "thawed"))
	shows("thawed")

	tail.Signal(syscall.SIGINT)
	assert.Equal(t, 1, tail.Wait())
	assert.Contains(t, tail.Output(), nameOf(b)+" did not answer for a time")
	assert.NotContains(t, tail.Output(), nameOf(a), "a node that has no events is not taken for one that hangs")
}

func TestTheTokenGoesOnlyToListedPeers(t *testing.T) {
	t.Parallel()
	var strays atomic.Int64
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer unlisted.Close()
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Hotpath-Admin-Key"))
		http.Redirect(w, r, unlisted.URL+r.URL.Path, http.StatusTemporaryRedirect)
	}))
	defer moved.Close()
	other := testbed.StartHotpath(t, "admin_token: another")
	h := testbed.StartHotpath(t, peersOf(moved.URL, other.AdminURL))

	output := fails(t, h, "status")
	assert.Contains(t, output, moved.Listener.Addr().String()+" did not answer: what is there answered 307")
	assert.Contains(t, output, nameOf(other)+" did not answer: it has another admin_token")
	one := func(name, path string) int {
		return testbed.Do(t, http.MethodGet, h.AdminURL+"/api/fleet/nodes/"+url.PathEscape(name)+path, "", token...).Status
	}
	assert.Equal(t, http.StatusOK, one(nameOf(h), "/health"))
	assert.Equal(t, http.StatusBadGateway, one(nameOf(other), "/health"))
	assert.Equal(t, http.StatusBadGateway, one(moved.Listener.Addr().String(), "/health"))
	assert.Equal(t, http.StatusNotFound, one(unlisted.Listener.Addr().String(), "/health"))
	assert.Equal(t, http.StatusNotFound, one(nameOf(h), "/fleet/all/health"))
	assert.Equal(t, http.StatusNotFound, one(nameOf(h), "/%2e%2e/metrics"))
	assert.Zero(t, strays.Load())
}

func TestPeersSpeakTLS(t *testing.T) {
	t.Parallel()
	cert := testbed.WriteCert(t, t.TempDir())
	a, b := testbed.NewHotpath(t, ""), testbed.NewHotpath(t, "")
	peers := peersOf("https://"+nameOf(a), "dns+https://localhost:"+testbed.Port(nameOf(b))) + cert.Settings()
	serving := fmt.Sprintf("admin_tls:\n  cert: %s\n  key: %s\n", cert.CertFile, cert.KeyFile)
	a.Configure(peers + serving + "  ca: " + cert.CertFile)
	b.Configure(peers + serving)
	a.Start()
	b.Start()
	assert.Len(t, gjson.Get(a.CLI("status", "--json").Output(t), "nodes").Array(), 2)
	assert.Regexp(t, nameOf(a)+" did not answer: .*certificate", fails(t, b, "status"))
	assert.Equal(t, http.StatusBadRequest, testbed.Do(t, http.MethodGet, a.AdminURL+"/api/health", "", token...).Status)
	assert.Contains(t, testbed.Do(t, http.MethodGet, "https://"+nameOf(a)+"/metrics", "", token...).Body, `expiry_timestamp_seconds{listener="admin"}`)
}

func TestEachNodesReplyIsPassedOnUnchanged(t *testing.T) {
	t.Parallel()
	nodes, _ := startFleet(t, "", "")
	nodes[1].Send(`{"type":"page","userId":"ann","properties":{"10":12345678901234567890.10,"2":"\u00e9<"}}`)
	body := testbed.Do(t, http.MethodGet, nodes[0].AdminURL+"/api/fleet/all/ingest/recent?user=ann", "", token...).Body
	assert.Equal(t, testbed.Do(t, http.MethodGet, nodes[1].AdminURL+"/api/ingest/recent?user=ann", "", token...).Body, gjson.Get(body, "nodes.1.reply").Raw)
	assert.Contains(t, body, "12345678901234567890.10")
	assert.True(t, gjson.Get(body, "nodes.0.self").Bool())
}
