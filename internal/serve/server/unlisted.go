package server

import (
	"net/netip"
	"sync/atomic"

	"hotpath/internal/platform/health"
	"hotpath/internal/platform/route"
)

// unlistedProxies counts the requests with X-Forwarded-For whose peer is not in trusted_proxies.
type unlistedProxies struct {
	internal, public atomic.Int64
	// example is an internal peer, and at most a thousand of their requests old.
	example atomic.Pointer[netip.Addr]
}

func (u *unlistedProxies) add(peer netip.Addr) {
	if !route.IsInternal(peer) {
		u.public.Add(1)
	} else if u.internal.Add(1)%1000 == 1 {
		u.example.Store(new(peer))
	}
}

// AssessProxies reports proxies that are not in trusted_proxies. limitsAddresses says that there is a
// rate limit for each address.
func (m *Metrics) AssessProxies(a *health.Assessment, c *Config, limitsAddresses bool) {
	const found = "%s came through a proxy that is not in trusted_proxies in the last 5 minutes, such as %v. "
	internal := a.Recent("unlisted internal", m.unlisted.internal.Load())
	requests := health.Count(internal, "request")
	switch proxy := m.unlisted.example.Load(); {
	case internal == 0, proxy == nil, contains(c.TrustedProxies, *proxy), c.TrustsNoProxy:
	case c.TrustedProxies != nil:
		a.Warn("ProxyNotListed", "internal", found+"Their events have the proxy's address, and not the visitor's. Add it to the list.", requests, *proxy)
	case limitsAddresses:
		a.Warn("ProxyNotListed", "internal", found+"All its visitors share one rate_limit_per_address. List it.", requests, *proxy)
	default:
		a.Note("ProxyNotListed", "internal", found+"Events get the visitor's address, but logs and rate limits see the proxy's until you list it.", requests, *proxy)
	}
	// Anyone can send the header, so this is no warning. Nor does it name what may be a visitor's address.
	if public := a.Recent("unlisted public", m.unlisted.public.Load()); public > 0 && !c.TrustsNoProxy {
		a.Note("ProxyNotListed", "public", "%s had X-Forwarded-For from a public address that is not in trusted_proxies in the last 5 minutes. "+
			"If that is your CDN, list its ranges, or events get its addresses.", health.Count(public, "request"))
	}
}
