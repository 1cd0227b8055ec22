package reload_test

import (
	"net/http"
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
