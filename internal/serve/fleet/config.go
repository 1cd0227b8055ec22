package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

// maxNodes bounds the addresses that one entry of `peers` may stand for, and the entries.
const maxNodes = 1000

// A peer is one entry of `peers`.
type peer struct {
	scheme, host, port string
	// isGroup says that each of the host's addresses is a node.
	isGroup bool
}

func parsePeer(u config.URL) (peer, error) {
	parsed, err := u.Parse()
	if err != nil {
		return peer{}, err
	}
	p := peer{host: strings.ToLower(parsed.Hostname())}
	p.scheme, p.isGroup = strings.CutPrefix(parsed.Scheme, "dns+")
	p.port = cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[p.scheme])
	if port, err := strconv.ParseUint(p.port, 10, 16); err != nil || port == 0 || p.host == "" {
		return peer{}, errors.New("must have a host and a port, such as http://10.0.0.11:8089")
	}
	if parsed.User != nil || strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" {
		return peer{}, errors.New("must have only a host and a port; peers log in with admin_token")
	}
	return p, nil
}

// CheckPeers validates the `peers` setting.
func CheckPeers(at config.Place, peers []config.URL, token config.Secret) {
	if len(peers) > maxNodes {
		at.Failf("has %d entries, and may have %d", len(peers), maxNodes)
	}
	for i, u := range peers {
		at := at.Index(i)
		at.CheckURL(u, "http", "https", "dns+http", "dns+https")
		if p, err := parsePeer(u); err != nil {
			at.Failf("%q %v", u, err)
		} else if token == "" && !route.IsLoopback(p.address()) {
			at.Failf("%q is another machine, so admin_token must be set, to the same value on every node", u)
		}
	}
}

func (p peer) address() string { return net.JoinHostPort(p.host, p.port) }

// A Resolver finds a host's addresses, as [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// addresses has host:port for each node that the entry stands for now.
func (p peer) addresses(ctx context.Context, resolver Resolver) (addresses []string, err error) {
	if !p.isGroup {
		return []string{p.address()}, nil
	}
	ips, err := resolver.LookupNetIP(ctx, "ip", p.host)
	if err != nil {
		return nil, err
	}
	if len(ips) == 0 || len(ips) > maxNodes {
		return nil, fmt.Errorf("the name has %d addresses, and must have 1 to %d", len(ips), maxNodes)
	}
	for i := range ips {
		ips[i] = ips[i].Unmap()
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	for _, ip := range ips {
		// These are one machine, as for localhost, and a listener often has only the first.
		if ip != netip.IPv6Loopback() || !ips[0].Is4() || !ips[0].IsLoopback() {
			addresses = append(addresses, net.JoinHostPort(ip.String(), p.port))
		}
	}
	return addresses, nil
}

// leadsTo reports whether a connection to address would reach this machine's listener at listen.
func leadsTo(ctx context.Context, resolver Resolver, address, listen string) bool {
	host, port, _ := net.SplitHostPort(address)
	bound, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil || strconv.Itoa(bound.Port) != port {
		return false
	}
	ips, _ := resolver.LookupNetIP(ctx, "ip", host) // A name that is not found is another node's.
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(ips, func(ip netip.Addr) bool {
		if bound.IP != nil && !bound.IP.IsUnspecified() {
			return bound.IP.Equal(ip.AsSlice())
		}
		return slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		})
	})
}
