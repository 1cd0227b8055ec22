package reload_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func TestSourcesAndKeysChangeUnderTraffic(t *testing.T) {
	t.Parallel()
	const steady = "ingest:\n  sources:\n    - {name: web, write_key: test-key}\n"
	h := testbed.StartHotpath(t, steady+"    - {name: app, write_key: old-key}")
	send := func(key string) int {
		return testbed.Do(t, http.MethodPost, h.URL+"/v1/track?writeKey="+key, testbed.Track("u", key)).Status
	}
	traffic := testbed.StartTraffic(t, h.URL)
	traffic.WaitForMore(100)
	require.Equal(t, http.StatusOK, send("old-key"))

	h.Configure(steady + "    - {name: app, write_key: new-key}\n    - {name: shop, write_key: shop-key}\n  max_in_flight: 48MiB")
	output := h.CLI("reload").Output(t)
	assert.Contains(t, output, "ingest.sources[app].write_key")
	assert.NotContains(t, output, "new-key")
	assert.Equal(t, []int{401, 200, 200}, []int{send("old-key"), send("new-key"), send("shop-key")})
	assert.Equal(t, `["web","app","shop"]`, gjson.Get(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/ingest", "").Body, "sources").Raw)
	assert.EqualValues(t, 2, h.Metric(`hotpath_ingest_events_total{outcome="stored",source="app"`))

	h.Configure(steady + "  duplicate_window: 5")
	status, output := h.CLI("reload").Run(t)
	assert.NotZero(t, status)
	assert.Contains(t, output, "ingest.duplicate_window")
	assert.Equal(t, http.StatusOK, send("new-key"), "nothing of a refused reload is applied")

	traffic.WaitForMore(100)
	acked := append(traffic.Stop(), "old-key", "new-key", "shop-key")
	assert.Zero(t, h.Metric(`hotpath_http_requests_total{code="503"`))
	require.Zero(t, h.Stop())
	assert.ElementsMatch(t, acked, testbed.MessageIDs(h.Archived()))
}

func TestAReloadFindsAnotherBrowserSDKUnderTheSameName(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "dist/umd/standalone.js", "old")
	h := testbed.StartHotpath(t, "ingest: {browser_sdk: "+dir+"}")
	script := func() string {
		return testbed.Do(t, http.MethodGet, h.URL+"/analytics.js/v1/any-key/analytics.min.js", "").Body
	}
	testbed.WriteFile(t, dir, "dist/umd/standalone.js", "new")
	assert.Equal(t, "old", script())
	assert.Contains(t, h.CLI("reload").Output(t), "ingest.browser_sdk")
	assert.Equal(t, "new", script())
}

func TestARotationKeepsASourcesRules(t *testing.T) {
	t.Parallel()
	const rules = `privacy: {drop: [$..password]}, origins: ["https://shop.example"]`
	h := testbed.StartHotpath(t, "ingest: {sources: [{name: web, write_keys: [old, new], "+rules+"}]}")
	event := func(key string) string {
		return `{"type":"page","userId":"u","writeKey":"` + key + `","properties":{"password":"hunter2"}}`
	}
	send := func(events ...string) int {
		return testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", `{"batch":[`+strings.Join(events, ",")+`]}`).Status
	}
	countOf := func(place string) float64 {
		return h.Metric(`hotpath_ingest_key_events_total{key="` + place + `",source="web"`)
	}
	reload := func(sources string) (int, string) {
		h.Configure("ingest: {sources: [" + sources + "]}")
		return h.CLI("reload").Run(t)
	}
	require.Equal(t, http.StatusOK, send(event("old"), event("new"), event("new")))
	assert.Equal(t, []float64{1, 2}, []float64{countOf("1"), countOf("2")})

	status, output := reload("{name: web, write_key: old, " + rules + "}, {name: web, write_key: new}")
	assert.NotZero(t, status)
	assert.Contains(t, output, "the entries differ in origins")

	status, output = reload("{name: web, write_keys: [new], " + rules + "}")
	assert.Zero(t, status)
	assert.NotContains(t, output, "lifted")
	assert.Equal(t, []int{401, 200}, []int{send(event("old")), send(event("new"))})
	assert.Equal(t, []float64{1, 0}, []float64{countOf("1"), countOf("2")})

	_, output = reload("{name: site, write_key: new}")
	assert.Contains(t, output, "lifted drop $..password for the source web\nlifted origins for the source web\n")
	require.Zero(t, h.Stop())
	assert.Len(t, h.Archived(), 4)
	assert.NotContains(t, strings.Join(h.Archived(), ""), "hunter2")
}

func TestAReloadNamesWhatItLiftsFromASink(t *testing.T) {
	t.Parallel()
	const sink = `ingest: {sinks: [{name: ads, url: "file://ads", %s}]}`
	h := testbed.StartHotpath(t, fmt.Sprintf(sink, "filter: {consent: [Advertising]}, privacy: {ip: drop}"))
	h.Configure(fmt.Sprintf(sink, "privacy: {ip: mask}"))
	assert.Contains(t, h.CLI("reload").Output(t), "lifted ip drop for the sink ads\nlifted consent to Advertising for the sink ads\n")
}
