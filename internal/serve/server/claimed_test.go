package server

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/health"
	"hotpath/internal/platform/health/healthtest"
	"hotpath/internal/platform/route"
)

func TestAnUnlistedProxyIsBelievedOnlyForTheVisitor(t *testing.T) {
	other := []Network{{netip.MustParsePrefix("10.9.0.0/16")}}
	for _, c := range []struct {
		trusted                   []Network
		peer, hops, want, finding string
	}{
		{nil, "127.0.0.1", "203.0.113.7", "203.0.113.7", "note ProxyNotListed internal"},
		{nil, "10.0.0.1", "198.51.100.1, 203.0.113.7:80, 192.168.0.1,100.64.0.1", "203.0.113.7", "note ProxyNotListed internal"},
		{nil, "169.254.1.1", "2001:db8::1, fd00::1", "2001:db8::1", "note ProxyNotListed internal"},
		{nil, "10.0.0.1", "10.0.0.2", "10.0.0.2", "note ProxyNotListed internal"},
		{nil, "10.0.0.1", "203.0.113.7, unknown", "10.0.0.1", "note ProxyNotListed internal"},
		{nil, "198.51.100.1", "203.0.113.7", "198.51.100.1", "note ProxyNotListed public"},
		{other, "10.0.0.1", "203.0.113.7", "10.0.0.1", "warning ProxyNotListed internal"},
		{[]Network{}, "10.0.0.1", "203.0.113.7", "10.0.0.1", ""},
	} {
		s := &Server{opts: Options{Metrics: NewMetrics(nil)}}
		s.routing.Store(&routing{trustedProxies: c.trusted})
		client := s.client(netip.MustParseAddr(c.peer), "", []route.Field{{Name: "x-forwarded-for", Value: c.hops}})
		assert.Equal(t, []string{c.peer, c.want}, []string{client.Addr.String(), client.Visitor().String()}, c.hops)

		settings := &Config{TrustedProxies: c.trusted, TrustsNoProxy: c.finding == ""}
		findings := healthtest.Findings(func(a *health.Assessment) { s.opts.Metrics.AssessProxies(a, settings, false) })
		assert.Equal(t, c.finding, strings.Join(findings, ""))
	}
}
