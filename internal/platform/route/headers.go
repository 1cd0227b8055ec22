package route

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Accepts reports whether an Accept-Encoding header names a coding with a weight above zero.
func Accepts(header, coding string) bool {
	for item := range strings.SplitSeq(header, ",") {
		name, parameter, weighted := strings.Cut(item, ";")
		if !strings.EqualFold(strings.TrimSpace(name), coding) {
			continue
		}
		if !weighted {
			return true
		}
		_, q, _ := strings.Cut(parameter, "=")
		weight, err := strconv.ParseFloat(strings.TrimSpace(q), 64)
		return err == nil && weight > 0
	}
	return false
}

// IsLoopback reports whether a host, with or without a port, is reachable only from this machine.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// carrierGrade is RFC 6598's range, which many clusters and hosts use as their own network.
var carrierGrade = netip.MustParsePrefix("100.64.0.0/10")

// IsInternal reports whether an address cannot be reached from the internet.
func IsInternal(addr netip.Addr) bool {
	return addr.IsLoopback() || addr.IsPrivate() || addr.IsLinkLocalUnicast() || carrierGrade.Contains(addr)
}
