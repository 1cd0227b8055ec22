package fetch_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/fetch"
	"hotpath/internal/testbed"
)

const settings = `
fetch:
  tokens: [shared-token, second-token]
  stores:
    - {name: open, url: "file://objects", timeout: 1m}
    - {name: own, url: "file://objects", timeout: 1m, tokens: [own-token]}`

func prepare(t *testing.T, settings string) *testbed.Hotpath {
	h := testbed.NewHotpath(t, settings)
	testbed.WriteFile(t, h.Command.Dir, "objects/a.json", "{\r\n\t\"a\": \"\x1b[2J\"}")
	testbed.WriteFile(t, h.Command.Dir, "objects/b.bin", "\xff\x00")
	return h
}

func post(t *testing.T, h *testbed.Hotpath, store, token, body string) testbed.Response {
	return testbed.Do(t, http.MethodPost, h.URL+"/v1/fetch/"+store, body, "Authorization", "Bearer "+token)
}

func TestATokenOpensOnlyItsStoresAndCanBeChangedWithoutARestart(t *testing.T) {
	h := prepare(t, settings).Start()
	status := func(store, token string) int { return post(t, h, store, token, `{"keys":["a.json"]}`).Status }
	for _, c := range []struct {
		store, token string
		want         int
	}{
		{"open", "shared-token", 200}, {"open", "second-token", 200}, {"own", "own-token", 200},
		{"open", "", 401}, {"open", "wrong", 401}, {"open", "own-token", 401}, {"own", "shared-token", 401},
		{"other", "wrong", 401}, {"other", "shared-token", 404},
	} {
		assert.Equal(t, c.want, status(c.store, c.token), "%+v", c)
	}
	assert.Equal(t, "Bearer", post(t, h, "open", "", "").Header.Get("WWW-Authenticate"))

	h.Configure(strings.Replace(settings, "shared-token", "new-token", 1))
	h.Signal(syscall.SIGHUP)
	h.WaitFor("the new token to work", func() bool { return status("open", "new-token") == http.StatusOK })
	assert.Equal(t, http.StatusUnauthorized, status("open", "shared-token"))
	assert.Zero(t, h.Stop())
	assert.NotContains(t, h.Output(), "-token")
}

func TestAGetGivesAnUploadedPageOnlyAsAnAttachmentAndAPurgeRenewsIt(t *testing.T) {
	h := prepare(t, settings).Start()
	get := func(token string) testbed.Response {
		return testbed.Do(t, http.MethodGet, h.URL+"/v1/fetch/own/up/page.html", "", "Authorization", "Bearer "+token)
	}
	assert.Equal(t, http.StatusNotFound, get("own-token").Status)
	testbed.WriteFile(t, h.Command.Dir, "objects/up/page.html", "<script>1</script>")
	const keys = `{"keys":["up/page.html"]}`
	assert.Equal(t, http.StatusUnauthorized, post(t, h, "own/purge", "shared-token", keys).Status)
	assert.JSONEq(t, `{"keys":1,"nodes":1}`, post(t, h, "own/purge", "own-token", keys).Body)

	page := get("own-token")
	assert.Equal(t, "<script>1</script>", page.Body)
	assert.Equal(t, "attachment", page.Header.Get("Content-Disposition"))
	assert.Equal(t, "sandbox; default-src 'none'", page.Header.Get("Content-Security-Policy"))
	assert.Equal(t, "nosniff", page.Header.Get("X-Content-Type-Options"))
	assert.Equal(t, http.StatusUnauthorized, get("shared-token").Status)
}

func TestTheAdminAPIAndMetricsFollowEachStore(t *testing.T) {
	h := prepare(t, strings.ReplaceAll(settings, "timeout: 1m", "timeout: 1m, hedge_percent: 0, cache: {ttl: 1h, missing_ttl: 1h}")).Start()
	for range 2 {
		assert.Contains(t, post(t, h, "open", "shared-token", `{"keys":["a.json","b.bin","absent"]}`).Body, `"complete":true`)
	}
	body := testbed.Do(t, http.MethodGet, h.AdminURL+"/api/fetch", "").Body
	assert.NotContains(t, body, "-token")
	assert.Contains(t, body, `"down":false,"batches":2,`)
	var state fetch.State
	require.NoError(t, json.Unmarshal([]byte(body), &state))
	assert.Equal(t, fetch.Counts{Batches: 2, Reads: 3, CacheHits: 3, Keys: fetch.KeyCounts{Total: 6, OK: 4, Missing: 2}}, state.Stores[0].Counts)
	assert.Positive(t, state.Stores[0].BatchLatency.P99)
	assert.Zero(t, state.Stores[1].Counts)

	assert.Equal(t, 3.0, h.Metric(`hotpath_fetch_cache_hits_total{store="open"`))
	assert.Equal(t, 4.0, h.Metric(`hotpath_fetch_keys_total{status="ok"`))
	assert.Equal(t, 2.0, h.Metric("hotpath_fetch_batch_seconds_count"))
	assert.Equal(t, http.StatusOK, testbed.Do(t, http.MethodGet, h.URL+"/readyz/fetch", "").Status)
}

func TestTheCommandShowsObjectsWithoutAServer(t *testing.T) {
	h := prepare(t, settings)
	status, output := h.CLI("fetch", "open", "a.json", "b.bin", "gone\x1b").Run(t)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `^a.json: ok, 16 B, application/json, "\w+"
  \{
      "a": "\\u001b\[2J"\}
b.bin: ok, 2 B, .*
  \(not text; --raw gives the bytes\)
gone\\u001b: missing
hotpath: 1 of 3 keys did not come`, output)

	assert.Equal(t, "\xff\x00\xff\x00", h.CLI("fetch", "--raw", "own", "b.bin", "b.bin").Output(t))
	assert.Contains(t, h.CLI("fetch", "--json", "open", "b.bin").Output(t), `{"key":"b.bin","status":"ok","body_base64":"/wA=",`)
	_, output = h.CLI("fetch", "other", "a").Run(t)
	assert.Contains(t, output, "the settings have open, own")
}

func TestEveryFaultInTheSettingsIsNamed(t *testing.T) {
	status, output := testbed.NewHotpath(t, `
fetch:
  stores:
    - {name: a, url: "gs://bucket", tokens: [""]}
    - {name: a, url: "s3://key:hunter2@bucket", endpoint: "localhost:9000", concurrency: 0}
    - {name: b, url: "file://x", region: eu-west-1, max_reply_size: 1GiB, timeout: 2m, cache: {max_size: 0, stale_for: 1h}, channel: purges}`).CLI("check").Run(t)
	assert.Equal(t, 1, status)
	for _, setting := range []string{
		"fetch.tokens", "[0].url", "[0].tokens[0]", "[1].name", "[1].url", "[1].endpoint", "[1].concurrency",
		"is for s3://, and this url is file://", "[2].max_reply_size", "[2].timeout", "[2].cache.stale_for", "[2].redis",
	} {
		assert.Contains(t, output, setting)
	}
	assert.NotContains(t, output, "hunter2")
}
