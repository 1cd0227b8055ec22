package server

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

// Config has the settings that all public listeners share.
type Config struct {
	// TrustedProxies are the addresses or ranges whose X-Forwarded-For, -Proto and -Host count. Without the key, an event's address
	// is still taken from a private peer's X-Forwarded-For, and an empty list turns that off.
	TrustedProxies []Network `yaml:"trusted_proxies"`
	// TLS makes every public listener speak HTTPS only.
	TLS *TLSConfig `yaml:"tls" reload:"restart"`
	// AccessLog logs a line for each request, without its query.
	AccessLog bool `yaml:"access_log"`
	// MaxConnections limits each listener's connections. More wait in the kernel's queue.
	MaxConnections int `yaml:"max_connections" reload:"restart"`
	// HeaderTimeout limits a TLS handshake, and a request's head, which may have 64 KiB.
	HeaderTimeout time.Duration `yaml:"header_timeout" reload:"restart"`
	// BodyTimeout limits a request's body. One of unknown length for a mounted handler has mounts.timeout instead.
	BodyTimeout time.Duration `yaml:"body_timeout" reload:"restart"`
	// WriteTimeout is how long a client has to take a reply.
	WriteTimeout time.Duration `yaml:"write_timeout" reload:"restart"`
	// IdleTimeout is how long a connection stays open between requests. Keep it above your load balancer's.
	IdleTimeout time.Duration `yaml:"idle_timeout" reload:"restart"`

	// TrustsNoProxy is `trusted_proxies: []`, which a reload would not tell from no list.
	TrustsNoProxy bool `diff:"trusted_proxies (empty)"`
	// HideAddress, if set, gives what logs may show of a client's address.
	HideAddress func(netip.Addr) netip.Addr
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.MaxConnections = 100_000
	c.HeaderTimeout = 10 * time.Second
	c.BodyTimeout = 30 * time.Second
	c.WriteTimeout = 30 * time.Second
	// Above the minute after which most load balancers drop an idle connection: if we closed
	// first, they would send requests into closing connections.
	c.IdleTimeout = 2 * time.Minute
}

// Check validates the settings.
func (c *Config) Check(at config.Place) {
	config.Between(at.Key("max_connections"), c.MaxConnections, 1, 10_000_000)
	config.Between(at.Key("header_timeout"), c.HeaderTimeout, 10*time.Millisecond, time.Hour)
	config.Between(at.Key("body_timeout"), c.BodyTimeout, 10*time.Millisecond, time.Hour)
	config.Between(at.Key("write_timeout"), c.WriteTimeout, 10*time.Millisecond, time.Hour)
	config.Between(at.Key("idle_timeout"), c.IdleTimeout, 10*time.Millisecond, 24*time.Hour)
	c.TrustsNoProxy = c.TrustedProxies != nil && len(c.TrustedProxies) == 0
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
}

func contains(networks []Network, addr netip.Addr) bool {
	return slices.ContainsFunc(networks, func(n Network) bool { return n.Contains(addr) })
}

// A Network is an IP address or a CIDR range.
type Network struct{ netip.Prefix }

// UnmarshalText reads either form.
func (n *Network) UnmarshalText(text []byte) (err error) {
	if addr, err := netip.ParseAddr(string(text)); err == nil {
		n.Prefix = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
		return nil
	}
	n.Prefix, err = netip.ParsePrefix(string(text))
	if err != nil {
		return fmt.Errorf("%q must be an IP address or a range, such as 10.0.0.0/8", text)
	}
	return nil
}

// CheckAddress reports an address that cannot be listened on.
func CheckAddress(at config.Place, address string) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		at.Failf("%q must be host:port, such as 127.0.0.1:8080, or :8080 for every interface", address)
	}
}

// IsLoopback reports whether a listener at that address is reachable only from this machine.
func IsLoopback(address string) bool { return route.IsLoopback(address) }

// LocalAddress is the host:port at which this machine reaches a listener.
func LocalAddress(listener net.Addr) string {
	addr := *listener.(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return addr.String()
}
