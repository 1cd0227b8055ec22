package server

import (
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/route"
)

// client works out who sent a request. X-Forwarded-* headers count only from a trusted peer.
func (s *Server) client(peer netip.Addr, host string, fields []route.Field) route.Client {
	c := route.Client{Addr: peer, Scheme: "http", Host: host}
	if s.opts.TLS != nil {
		c.Scheme = "https"
	}
	if !s.trusts(peer) {
		return c
	}
	// Each proxy appends its own peer, so the list is honest from the right up to the first
	// address that is not one of ours. What stands left of that, the client wrote.
	for _, hop := range slices.Backward(list(fields, "X-Forwarded-For")) {
		addr, ok := parseHop(hop)
		if !ok {
			break
		}
		c.Addr = addr
		if !s.trusts(addr) {
			break
		}
	}
	if schemes := list(fields, "X-Forwarded-Proto"); len(schemes) > 0 && (is(schemes[0], "http") || is(schemes[0], "https")) {
		c.Scheme = strings.ToLower(schemes[0])
	}
	if hosts := list(fields, "X-Forwarded-Host"); len(hosts) > 0 && hosts[0] != "" && httpguts.ValidHostHeader(hosts[0]) {
		c.Host = hosts[0]
	}
	return c
}

func (s *Server) trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(s.routing.Load().trustedProxies, func(n Network) bool { return n.Contains(addr) })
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
