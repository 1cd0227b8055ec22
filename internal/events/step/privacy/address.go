package privacy

import (
	"net/netip"
	"strings"

	"hotpath/internal/platform/jsonpath"
)

// Mask keeps an address's network: /24 of IPv4, and /48 of IPv6.
func Mask(addr netip.Addr) netip.Addr {
	addr = addr.Unmap()
	if addr.Is4() {
		parts := addr.As4()
		parts[3] = 0
		return netip.AddrFrom4(parts)
	}
	network, _ := addr.Prefix(48) // That many bits always fit.
	return network.Addr()
}

// parseAddress reads what a server-side SDK may have been given, which can have a port. It returns the
// zero address for anything else.
func parseAddress(text string) netip.Addr {
	text = strings.TrimSpace(text)
	addr, err := netip.ParseAddr(text)
	if err == nil {
		return addr
	}
	withPort, _ := netip.ParseAddrPort(text)
	return withPort.Addr()
}

// AddressHider returns what the strictest of the groups does to an address, or nil if they all keep it.
func AddressHider(groups []*Config) (hide func(netip.Addr) netip.Addr) {
	for _, c := range groups {
		switch {
		case c.IP == DropIP, c.Hider()(jsonpath.Location{"context", "ip"}):
			return func(netip.Addr) netip.Addr { return netip.Addr{} }
		case c.IP == MaskIP:
			hide = Mask
		}
	}
	return hide
}
