//go:build integration

package fetch_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestAPurgeReachesEveryNodeOrSaysThatItDidNot(t *testing.T) {
	redis, dir := testbed.StartRedis(t), t.TempDir()
	settings := fmt.Sprintf(`fetch: {tokens: [token], stores: [{name: s, url: "file://%s", timeout: 1m, cache: {ttl: 1h}, redis: "%s", channel: purges}]}`, dir, redis.URL())
	a, b := testbed.StartHotpath(t, settings), testbed.StartHotpath(t, settings)
	send := func(h *testbed.Hotpath, method, path, body string) testbed.Response {
		return testbed.Do(t, method, h.URL+"/v1/fetch/s/"+path, body, "Authorization", "Bearer token")
	}
	read := func(h *testbed.Hotpath) string { return send(h, http.MethodGet, "a%20b", "").Body }
	purge := func() testbed.Response { return send(a, http.MethodPost, "purge", `{"keys":["other","a b"]}`) }
	awaitChannel := func(down float64) {
		a.WaitFor("both channels", func() bool {
			return a.Metric("hotpath_fetch_channel_down") == down && b.Metric("hotpath_fetch_channel_down") == down
		})
	}

	awaitChannel(0)
	testbed.WriteFile(t, dir, "a b", "one")
	require.Equal(t, "oneone", read(a)+read(b))
	testbed.WriteFile(t, dir, "a b", "two")
	require.Equal(t, "oneone", read(a)+read(b))
	assert.JSONEq(t, `{"keys":2,"nodes":2}`, purge().Body)
	assert.Equal(t, "two", read(a))
	b.WaitFor("the purge", func() bool { return read(b) == "two" })
	a.CLI("check", "--connect").Output(t)

	redis.Kill()
	awaitChannel(1)
	testbed.WriteFile(t, dir, "a b", "three")
	assert.Equal(t, http.StatusServiceUnavailable, purge().Status)
	assert.Equal(t, "threetwo", read(a)+read(b))
	health := testbed.Do(t, http.MethodGet, b.AdminURL+"/api/health", "").Body
	assert.Contains(t, health, "FetchChannelDown")
	status, report := a.CLI("check", "--connect").Run(t)
	assert.Equal(t, 1, status, report)

	redis.Start()
	awaitChannel(0)
	assert.Equal(t, "three", read(b), "what it missed is not served")
	assert.Zero(t, a.Stop())
	assert.NotContains(t, a.Output()+health+report, redis.Password)
}
