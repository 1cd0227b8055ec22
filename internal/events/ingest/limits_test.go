package ingest

import (
	"encoding/binary"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sender = netip.MustParseAddr("192.0.2.1")

func TestASourceGetsItsRateWhateverTheSizeOfItsBatches(t *testing.T) {
	for _, batch := range []int{1, 30, 100, 101, 1000} {
		synctest.Test(t, func(t *testing.T) {
			limits, src, taken := newRateLimits(), &source{Source: Source{Name: "web", RateLimit: 100}}, 0
			for end := time.Now().Add(100 * time.Second); time.Now().Before(end); {
				if _, refusal := limits.admit([]demand{{src, batch}}, sender, 0); refusal != nil {
					time.Sleep(refusal.RetryAfter)
					_, refusal = limits.admit([]demand{{src, batch}}, sender, 0)
					require.Nil(t, refusal, "a client that waits as it is told must get through")
				}
				taken += batch
			}
			assert.InDelta(t, 10_000, taken, float64(2*max(batch, 100)), "batches of %d", batch)
		})
	}
}

func TestALargeBatchGetsThroughBesideSteadyTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits, src := newRateLimits(), &source{Source: Source{Name: "web", RateLimit: 100}}
		_, refusal := limits.admit([]demand{{src, 20}}, sender, 0)
		require.Nil(t, refusal)
		_, refusal = limits.admit([]demand{{src, 500}}, sender, 0)
		assert.Nil(t, refusal)
	})
}

func TestTheTableOfAddressesIsBoundedAndKeepsThoseThatAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits, one := newRateLimits(), []demand{{&source{}, 1}}
		_, refusal := limits.admit([]demand{{&source{}, 5000}}, netip.MustParseAddr("2001:db8::1"), 10)
		require.Nil(t, refusal)
		for i := range 2 * maxAddresses {
			_, refusal := limits.admit(one, netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(i)))), 10)
			require.Nil(t, refusal)
		}
		assert.Len(t, limits.byAddress, maxAddresses)
		_, refusal = limits.admit(one, netip.MustParseAddr("2001:db8::2"), 10)
		assert.NotNil(t, refusal, "its neighbour in the /64 is the same sender")
	})
}

func TestOrigins(t *testing.T) {
	for pattern, headers := range map[string]map[string]bool{
		"https://Example.com:443/": {"https://example.com": true, "http://example.com": false, "https://example.com:8443": false, "https://a.example.com": false},
		"https://*.example.com":    {"https://a.b.example.com": true, "https://example.com": false, "https://badexample.com": false, "https://a.example.com.evil.example": false, "null": false},
		"http://localhost:*":       {"http://localhost": true, "http://localhost:3000": true, "http://localhost.evil.example": false},
		"capacitor://localhost":    {"capacitor://localhost": true},
		"null":                     {"null": true},
	} {
		var o Origin
		require.NoError(t, o.UnmarshalText([]byte(pattern)))
		for header, want := range headers {
			assert.Equal(t, want, o.matches(header), "%s against %s", header, pattern)
		}
	}
	for _, pattern := range []string{"example.com", "https://example.com/app", "*", "https://*", "https://a.*.com"} {
		assert.Error(t, new(Origin).UnmarshalText([]byte(pattern)), pattern)
	}
}
