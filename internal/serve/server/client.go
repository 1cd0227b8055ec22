package server

import (
	"iter"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/route"
)

// client is identify, and counts the request if it came through a proxy that is not listed.
func (s *Server) client(peer netip.Addr, host string, fields []route.Field) route.Client {
	c, isUnlisted := s.identify(peer, host, fields)
	if isUnlisted {
		s.opts.Metrics.unlisted.add(peer)
	}
	return c
}

// identify works out who sent a request. X-Forwarded-* headers count only from a trusted peer, except
// for the address that is merely claimed.
func (s *Server) identify(peer netip.Addr, host string, fields []route.Field) (c route.Client, isUnlisted bool) {
	c = route.Client{Addr: peer, Scheme: "http", Host: host}
	if s.opts.TLS != nil {
		c.Scheme = "https"
	}
	if !s.trusts(peer) {
		isUnlisted = slices.ContainsFunc(fields, isForwardedFor)
		if isUnlisted && s.routing.Load().trustedProxies == nil {
			c.Claimed = behind(peer, fields, route.IsInternal)
		}
		return c, isUnlisted
	}
	c.Addr = behind(peer, fields, s.trusts)
	if schemes := list(fields, "X-Forwarded-Proto"); len(schemes) > 0 && (is(schemes[0], "http") || is(schemes[0], "https")) {
		c.Scheme = strings.ToLower(schemes[0])
	}
	if hosts := list(fields, "X-Forwarded-Host"); len(hosts) > 0 && hosts[0] != "" && httpguts.ValidHostHeader(hosts[0]) {
		c.Host = hosts[0]
	}
	return c, false
}

// behind returns the first address on the way back from peer that is not a proxy's. Each proxy appends
// its own peer, so the list is honest from the right up to there. What stands left of that, the client wrote.
func behind(peer netip.Addr, fields []route.Field, isProxy func(netip.Addr) bool) netip.Addr {
	for hop := range hopsBackward(fields) {
		addr, ok := parseHop(hop)
		if !ok || !isProxy(peer) {
			break
		}
		peer = addr
	}
	return peer
}

func isForwardedFor(f route.Field) bool { return is(f.Name, "X-Forwarded-For") }

// hopsBackward allocates nothing, since every request through a proxy comes here.
func hopsBackward(fields []route.Field) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, f := range slices.Backward(fields) {
			for rest, more := f.Value, isForwardedFor(f); more; {
				comma := strings.LastIndexByte(rest, ',')
				if !yield(strings.TrimSpace(rest[comma+1:])) {
					return
				}
				rest, more = rest[:max(comma, 0)], comma >= 0
			}
		}
	}
}

func (s *Server) trusts(addr netip.Addr) bool {
	return contains(s.routing.Load().trustedProxies, addr)
}

// list joins the comma-separated values of every header with that name.
func list(fields []route.Field, name string) (values []string) {
	for _, f := range fields {
		if is(f.Name, name) {
			for value := range strings.SplitSeq(f.Value, ",") {
				values = append(values, strings.TrimSpace(value))
			}
		}
	}
	return values
}

// parseHop reads an address, to which Azure's proxies add a port.
func parseHop(hop string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(hop)
	if err != nil {
		var withPort netip.AddrPort
		withPort, err = netip.ParseAddrPort(hop)
		addr = withPort.Addr()
	}
	return addr.Unmap().WithZone(""), err == nil
}
