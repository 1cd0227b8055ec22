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
