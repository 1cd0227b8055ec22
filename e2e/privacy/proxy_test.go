package privacy

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestBehindAProxyThatIsNotListed(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	visit := func(id, ip string) int {
		return testbed.Do(t, http.MethodPost, h.URL+"/v1/track?writeKey=test-key", testbed.Track("u", id), "X-Forwarded-For", ip, "Origin", "https://shop.example").Status
	}
	assert.Equal(t, 503, visit("keyless", "192.0.2.1"), "any key would do, from anywhere")

	const sources = "ingest:\n  rate_limit_per_address: 0.002\n  sources: [{name: web, write_key: test-key}]"
	h.Configure(sources)
	h.CLI("reload").Output(t)
	assert.Equal(t, 200, visit("first", "198.51.100.1, 192.0.2.1, 10.0.0.1"))
	assert.Equal(t, 429, visit("second", "192.0.2.2"), "a header gets nobody round a limit")
	h.WaitFor("the finding", func() bool { return h.Metric(`hotpath_health_problem{check="ProxyNotListed"`) > 0 })

	h.Configure("trusted_proxies: [10.0.0.0/8]\ningest: {sources: [{name: web, write_key: test-key}]}")
	h.CLI("reload").Output(t)
	assert.Equal(t, 200, visit("third", "192.0.2.3"))
	require.Zero(t, h.Stop())
	stored := map[string]string{}
	for id, line := range linesByID(h.Archived()) {
		stored[id] = line.Get("context.ip").Str
	}
	assert.Equal(t, map[string]string{"first": "192.0.2.1", "third": "127.0.0.1"}, stored)
}
