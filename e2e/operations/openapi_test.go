package operations

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

var (
	writeKey   = []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("test-key:"))}
	fetchToken = []string{"Authorization", "Bearer fetch-token"}
)

func TestRepliesAreAsDescribed(t *testing.T) {
	c, r := loadContract(t), startRig(t, "")
	askHealth(c, r)
	askIngest(c, r)
	askForBrowserSDK(c, r)
	askSinks(c, r)
	askAboutBlockedSinks(c)
	askErased(c, r)
	askFetch(c, r)
	askLive(c, r)
	askCarve(c, r)
	askGuard(c, r, 403, "Host", "elsewhere.example")
	askInTrouble(c)
	askOverLimits(c)
	askHooks(c)
	askFleet(c)
	askReload(c, r)
	r.WaitFor("the first point of history", func() bool {
		return gjson.Get(c.expect(r, 200, "GET /api/console?route=ping", ""), "points.0").Exists()
	})

	// These take a failing disk, a stalled client or an overload, which the parts' own tests bring about.
	assert.Equal(t, []string{
		"DELETE /api/sinks/{name}/replay 503",
		"GET /api/ingest/recent 503",
		"GET /api/ingest/search 503",
		"GET /api/sinks/{name}/set-aside 503",
		"GET /v1/fetch/{store}/{key} 502",
		"GET /v1/fetch/{store}/{key} 503",
		"GET /v1/fetch/{store}/{key} 504",
		"GET /v1/live 503",
		"POST /api/erased 503",
		"POST /api/erased/search 503",
		"POST /api/sinks/{name}/flush 503",
		"POST /api/sinks/{name}/forget 503",
		"POST /api/sinks/{name}/replay 503",
		"POST /api/sinks/{name}/skip 503",
		"POST /v1/fetch/{store} 408",
		"POST /v1/fetch/{store} 503",
		"POST /v1/fetch/{store}/purge 503",
		"POST /v1/live/{name}/refresh 503",
	}, c.unseenReplies(), "a reply that is described needs a request here")
}

// A ServeMux does not list its patterns, so they are read from the source.
func TestEveryAdminRouteIsDescribed(t *testing.T) {
	var files []string
	for _, pattern := range []string{"internal/*/*.go", "internal/*/*/*.go"} {
		found, err := filepath.Glob(testbed.Path(pattern))
		require.NoError(t, err)
		files = append(files, found...)
	}
	var handled, described []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, m := range regexp.MustCompile(`admin\.Handle\w*\("(\w+ /api/[^"]+)"`).FindAllSubmatch(text, -1) {
			handled = append(handled, strings.ReplaceAll(string(m[1]), "...}", "}"))
		}
	}
	for pattern := range loadContract(t).routes {
		if strings.Contains(pattern, " /api/") {
			described = append(described, pattern)
		}
	}
	assert.ElementsMatch(t, handled, described)
}

func askReload(c *contract, r *rig) {
	c.expect(r, 200, "POST /api/reload", "")
	testbed.WriteFile(c.t, r.Command.Dir, ".env", "not a variable")
	c.expect(r, 409, "POST /api/reload", "")
	c.expect(r, 200, "GET /api/server", "")
	c.expect(r, 200, "GET /api/health", "")
}

func askHealth(c *contract, r *rig) {
	for _, path := range []string{"/ping", "/healthz", "/readyz", "/readyz/ingest", "/readyz/fetch", "/readyz/carve", "/readyz/mounts", "/metrics"} {
		c.expect(r, 200, "GET "+path, "")
	}
	c.expect(r, 503, "GET /readyz/live", "")
	c.expect(r, 404, "GET /readyz/other", "")
}

func askIngest(c *contract, r *rig) {
	tail, checkTail := c.open(r, 200, "GET /api/ingest/tail?source=web", "")
	const event = `{"userId":"u1","event":"Signed Up","groupId":"g1","previousId":"u0"}`
	for _, name := range c.routes["POST /v1/{type}"].Operation.Parameters.GetByInAndName("path", "type").Schema.Value.Enum {
		c.expect(r, 200, "POST /v1/"+name.(string), event, writeKey...)
	}
	batch := testbed.Batch(testbed.Track("u1", "m1"), `{"type":"track"}`)
	receipt := c.expect(r, 200, "POST /v1/batch", batch)
	for _, alias := range []string{"/v1/b", "/v1/import", "/import"} {
		assert.Equal(c.t, receipt, testbed.Do(c.t, http.MethodPost, r.URL+alias, batch).Body)
	}
	var seen string
	for lines := bufio.NewReader(tail); !strings.Contains(seen, `"rejected"`) || !strings.Contains(seen, `"m1"`); {
		line, err := lines.ReadString('\n')
		require.NoError(c.t, err)
		seen += line
	}
	checkTail(seen)

	for _, line := range []string{"POST /v1/track", "POST /v1/batch"} {
		c.expect(r, 400, line, "{", writeKey...)
		c.expect(r, 401, line, `{"batch":[]}`)
		c.expect(r, 413, line, gzipped(c.t, strings.Repeat(" ", 9<<20)), append(writeKey, "Content-Encoding", "gzip")...)
	}
	c.expect(r, 400, "POST /v1/track", "{}", writeKey...)
	c.expect(r, 200, "GET /v1/pixel/page?writeKey=test-key&userId=u1", "")
	c.expect(r, 400, "GET /v1/pixel/page?writeKey=test-key", "")
	c.expect(r, 401, "GET /v1/pixel/page?userId=u1", "")
	c.expect(r, 200, "GET /v1/projects/test-key/settings", "")
	c.expect(r, 401, "GET /v1/projects/other/settings", "")
	c.expect(r, 200, "GET /sourceConfig?writeKey=test-key", "")
	c.expect(r, 401, "GET /sourceConfig", "")
	c.expect(r, 200, "POST /v1/m", "")
	c.expect(r, 200, "POST /v1/hooks/crm?token=hook-token", "{}")
	c.expect(r, 200, "GET /api/ingest", "")
	c.expect(r, 200, "GET /api/inputs", "")
	c.expect(r, 200, "POST /v1/identify", `{"userId":"u1","traits":{"created":"2026-03-01T09:00:00Z"}}`, writeKey...)
	c.expect(r, 200, "GET /api/catalog?since=2026-03-01T09:00:00Z", "")
	c.expect(r, 400, "GET /api/catalog?since=yesterday", "")
	c.expect(r, 400, "GET /api/fleet/catalog/summary?changes_since=yesterday", "")
	c.expect(r, 400, "GET /api/console?with=ingest/tail", "")
	c.expect(r, 200, "GET /api/ingest/search?after=1&until=5", "")
	c.expect(r, 400, "GET /api/ingest/search?until=-1", "")
	c.expect(r, 200, "GET /api/ingest/search?as=line&blocked=true", "")
	c.expect(r, 200, "GET /api/ingest/rejected", "")
	c.expect(r, 200, "GET /api/pipeline", "")
	c.expect(r, 200, "GET /api/sinks/hook/set-aside", "")
	c.expect(r, 200, "GET /api/ingest/recent", "")
	c.expect(r, 200, "GET /api/ingest/recent?type=page&user=nobody&name=none", "")
}

func askForBrowserSDK(c *contract, without *rig) {
	const script, bundle = "GET /analytics.js/v1/test-key/analytics.min.js", "GET /analytics-next/bundles/a.bundle.1.js"
	c.expect(without, 404, script, "")
	c.expect(without, 404, bundle, "")

	dir := c.t.TempDir()
	testbed.WriteFile(c.t, dir, "dist/umd/standalone.js", "1")
	testbed.WriteFile(c.t, dir, "dist/umd/a.bundle.1.js", "2")
	with := startRig(c.t, "", "HOTPATH_BROWSER_SDK="+dir)
	c.expect(with, 200, script, "")
	c.expect(with, 200, bundle, "")
	c.expect(with, 401, "GET /analytics.js/v1/other/analytics.min.js", "")
}

func gzipped(t *testing.T, text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	require.NoError(t, errors.Join(err, w.Close()))
	return packed.String()
}

func askSinks(c *contract, r *rig) {
	const replay, since = " /api/sinks/hook/replay", `{"since":"2020-01-01T00:00:00Z"}`
	state := func(path string) gjson.Result { return gjson.Get(c.expect(r, 200, "GET /api/sinks", ""), path) }
	r.WaitFor("the sink to catch up", func() bool { return state("0.backlog_events").Int() == 0 })
	r.sinkDown.Store(true)
	r.Send(testbed.Track("u1", "m2"))
	c.expect(r, 200, "POST"+replay, since)
	r.WaitFor("the sink and its replay to fail", func() bool { return state("0.failing").Bool() && state("0.replay.failing").Bool() })
	c.expect(r, 409, "POST"+replay, since)
	c.expect(r, 400, "POST"+replay, `{"since":"yesterday"}`)
	c.expect(r, 404, "POST /api/sinks/other/replay", since)
	c.expect(r, 200, "DELETE"+replay, "")
	c.expect(r, 404, "DELETE"+replay, "")
	r.sinkDown.Store(false)
}

func askErased(c *contract, r *rig) {
	r.Send(`{"type":"page","userId":"leaver","anonymousId":"laptop"}`)
	c.expect(r, 200, "POST /api/erased/search", `{"users":["leaver"]}`)
	c.expect(r, 400, "POST /api/erased/search", `{"user":"leaver"}`)
	assert.Equal(c.t, 1, r.CLI("erase", "--user", "leaver").Start(c.t).Wait(), "the warehouse cannot be reached")
	c.expect(r, 200, "POST /api/erased", r.CLI("erase", "--export", "-").Output(c.t))
	c.expect(r, 400, "POST /api/erased", `{}`)
	c.expect(r, 200, "GET /api/erased", "")
}

func askFleet(c *contract) {
	silent := testbed.FreeAddress(c.t)
	r := &rig{Hotpath: testbed.StartHotpath(c.t, "peers: [http://"+silent+"]"), cert: testbed.WriteCert(c.t, c.t.TempDir())}
	r.Send(testbed.Track("u1", "m1"))
	for _, path := range []string{"node", "fleet/all/health", "fleet/catalog", "fleet/catalog/summary", "console?with=health,sinks", "erased/layout", "fleet/nodes/" + strings.TrimPrefix(r.AdminURL, "http://") + "/health"} {
		c.expect(r, 200, "GET /api/"+path, "")
	}
	c.expect(r, 404, "GET /api/fleet/all/fleet", "")
	c.expect(r, 404, "GET /api/fleet/nodes/other/health", "")
	c.expect(r, 502, "GET /api/fleet/nodes/"+silent+"/health", "")
	c.expect(r, 200, "POST /api/erased/task", `{"find":["u1"]}`)
	c.expect(r, 400, "POST /api/erased/task", `{"user":"u1"}`)
}

func askOverLimits(c *contract) {
	const settings = `ingest: {sources: [{name: web, write_key: test-key, rate_limit: 0.01, origins: ["https://example.com"]}]}`
	r := &rig{Hotpath: testbed.StartHotpath(c.t, settings), cert: testbed.WriteCert(c.t, c.t.TempDir())}
	r.Send(testbed.Track("u1", "m1"))
	for line, body := range map[string]string{
		"POST /v1/track": `{"writeKey":"test-key","userId":"u1","event":"Signed Up"}`,
		"POST /v1/batch": testbed.Batch(testbed.Track("u1", "m2")),
		"GET /v1/pixel/page?writeKey=test-key&userId=u1": "",
	} {
		c.expect(r, 403, line, body, "Origin", "https://elsewhere.example")
		c.expect(r, 429, line, body)
	}
}

func askHooks(c *contract) {
	const settings = `ingest: {ack: sinks, ack_timeout: 10ms, sinks: [{name: hook, url: "http://%s", filter: {events: [late]}}],
  sources: [{name: crm, webhook: token, secret: s, rate_limit: 0.01}, {name: shop, webhook: token, secret: s}]}`
	r := &rig{Hotpath: testbed.StartHotpath(c.t, fmt.Sprintf(settings, testbed.FreeAddress(c.t))), cert: testbed.WriteCert(c.t, c.t.TempDir())}
	defer r.Kill()
	c.expect(r, 400, "POST /v1/hooks/crm?token=s", "{")
	c.expect(r, 429, "POST /v1/hooks/crm?token=s", "{}")
	c.expect(r, 401, "POST /v1/hooks/shop", "{}")
	c.expect(r, 404, "POST /v1/hooks/other", "{}")
	c.expect(r, 413, "POST /v1/hooks/shop?token=s", gzipped(c.t, strings.Repeat(" ", 9<<20)), "Content-Encoding", "gzip")
	c.expect(r, 503, "POST /v1/hooks/shop?token=s", `{"type":"late"}`)
}

func askFetch(c *contract, r *rig) {
	const line, keys = "POST /v1/fetch/files", `{"keys":["results.json","binary","absent","../up"],"timeout_ms":60000,"no_cache":true}`
	assert.JSONEq(c.t, `["ok","ok","missing","error"]`, gjson.Get(c.expect(r, 200, line, keys, fetchToken...), "results.#.status").Raw)
	assert.Contains(c.t, c.expect(r, 200, line, keys, append(fetchToken, "Accept", "application/x-ndjson")...), `"done":true`)
	c.expect(r, 400, line, `{"key":"a"}`, fetchToken...)
	c.expect(r, 401, line, keys)
	c.expect(r, 404, "POST /v1/fetch/other", keys, fetchToken...)
	c.expect(r, 413, line, `{"keys":[`+strings.Repeat(`"a",`, 10_000)+`"a"]}`, fetchToken...)
	c.expect(r, 200, "GET /api/fetch", "")

	const object, purge = "GET /v1/fetch/files/results.json", "POST /v1/fetch/files/purge"
	for status, header := range map[int][]string{
		200: nil, 206: {"Range", "bytes=0-1"}, 304: {"If-None-Match", "*"}, 412: {"If-Match", `"other"`}, 416: {"Range", "bytes=99-"},
	} {
		c.expect(r, status, object, "", append(header, fetchToken...)...)
	}
	c.expect(r, 400, "GET /v1/fetch/files/..%2Fup", "", fetchToken...)
	c.expect(r, 401, object, "")
	c.expect(r, 404, "GET /v1/fetch/files/absent", "", fetchToken...)
	c.expect(r, 200, purge, `{"keys":["a"]}`, fetchToken...)
	c.expect(r, 400, purge, `{}`, fetchToken...)
	c.expect(r, 401, purge, `{}`)
	c.expect(r, 404, "POST /v1/fetch/other/purge", `{}`, fetchToken...)
}

func askLive(c *contract, r *rig) {
	for _, line := range []string{"GET /v1/live/results", "GET /v1/live.js"} {
		c.expect(r, 200, line, "")
		c.expect(r, 304, line, "", "If-None-Match", "*")
	}
	c.expect(r, 503, "GET /v1/live/absent", "")
	c.expect(r, 404, "GET /v1/live/other", "")
	c.expect(r, 404, "GET /v1/live/other/events", "")
	_, checkStream := c.open(r, 200, "GET /v1/live/results/events?patch=1", "")
	checkStream("")
	_, checkStream = c.open(r, 200, "GET /v1/live-events?name=results&name=absent", "")
	checkStream("")
	c.expect(r, 400, "GET /v1/live-events", "")
	const many = "GET /v1/live?name=results&name=absent&name=paid-a"
	c.expect(r, 200, many, "")
	c.expect(r, 304, many, "", "If-None-Match", "*")
	c.expect(r, 400, "GET /v1/live", "")
	c.expect(r, 404, "GET /v1/live-events?name=other", "")
	for _, line := range []string{"GET /v1/live/paid-a", "GET /v1/live/paid-a/events", "GET /v1/live-events?name=paid-a"} {
		c.expect(r, 401, line, "")
		c.expect(r, 403, line, "", "Authorization", "Bearer "+livetest.Token("live-secret", time.Hour, "paid-b"))
	}
	askRefresh(c, r)
	c.expect(r, 200, "GET /api/live", "")
}

func askRefresh(c *contract, r *rig) {
	const line = "POST /v1/live/paid-a/refresh"
	editor := []string{"Authorization", "Bearer editor"}
	c.expect(r, 401, line, "")
	c.expect(r, 404, line, "", editor...)
	for _, step := range []struct {
		text   string
		status int
	}{{`{"round":2}`, 200}, {`{"round":1}`, 409}, {`{`, 502}} {
		testbed.ReplaceFile(c.t, r.Command.Dir, "a.json", step.text)
		c.expect(r, step.status, line, "", editor...)
	}
	c.expect(r, 400, line+"?reset=maybe", "", editor...)
}

func askCarve(c *contract, r *rig) {
	r.WaitFor("an example and a failure", func() bool {
		testbed.Do(c.t, http.MethodGet, r.carveURL+"/differs", "")
		testbed.Do(c.t, http.MethodGet, r.carveURL+"/fails", "")
		routes := gjson.Get(c.expect(r, 200, "GET /api/carve", ""), "routes")
		return routes.Get("0.examples.0").Exists() && routes.Get("1.last_failure").IsObject()
	})
	c.expect(r, 200, "POST /api/carve/reset?route=differs", "")
	c.expect(r, 404, "POST /api/carve/reset?route=other", "")
	c.expect(r, 403, "POST /api/carve/reset", "", "Sec-Fetch-Site", "cross-site")
	c.expect(r, 200, "GET /api/mounts", "")
}

// askGuard expects the same refusal from every admin route.
func askGuard(c *contract, r *rig, status int, headers ...string) {
	for pattern, route := range c.routes {
		if isAdmin(route) {
			c.expect(r, status, strings.ReplaceAll(pattern, "{name}", "hook"), "", headers...)
		}
	}
}

// askInTrouble has a server with a token, whose only sink fails, and which is then told to stop.
func askInTrouble(c *contract) {
	r := startRig(c.t, "admin_token: admin-token\ndrain_delay: 10m\n", "HOTPATH_ACK=sinks")
	defer r.Kill()
	askGuard(c, r, 401)

	r.sinkDown.Store(true)
	c.expect(r, 503, "POST /v1/track", testbed.Track("u1", "m1"), writeKey...)
	c.expect(r, 503, "POST /v1/batch", testbed.Batch(testbed.Track("u1", "m1")))
	c.expect(r, 503, "GET /v1/pixel/page?writeKey=test-key&userId=u1", "")
	r.WaitFor("ingest to have a problem", func() bool {
		return gjson.Get(c.expect(r, 200, "GET /api/ingest", "", "Authorization", "Bearer admin-token"), "problem").Exists()
	})

	r.Signal(syscall.SIGTERM)
	r.WaitFor("the drain", func() bool { return testbed.Do(c.t, http.MethodGet, r.URL+"/readyz", "").Status != http.StatusOK })
	c.expect(r, 503, "GET /readyz", "")
}
