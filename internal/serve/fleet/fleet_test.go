package fleet_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/fleet"
)

type records map[string][]string

func (r records) LookupNetIP(_ context.Context, _, host string) (ips []netip.Addr, err error) {
	if r[host] == nil {
		return nil, errors.New("no such host")
	}
	for _, ip := range r[host] {
		ips = append(ips, netip.MustParseAddr(ip))
	}
	return ips, nil
}

func listen(t *testing.T) (_ net.Listener, port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return listener, port
}

func TestANameStandsForItsAddressesAndOneWithNoneIsSilent(t *testing.T) {
	listener, port := listen(t)
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, "hello") })
	defer admin.Serve(listener, nil, "s3cret", hello, slog.New(slog.DiscardHandler)).Close()
	f := fleet.New(fleet.Options{
		Peers: []config.URL{config.URL("dns+http://nodes.test:" + port), "dns+http://gone.test:8089"},
		Token: "s3cret", Resolver: records{"nodes.test": {"::1", "::ffff:127.0.0.1"}},
	})
	answers := fleet.Gather[string](t.Context(), f, "/api/hello")
	require.Len(t, answers, 2)
	assert.Equal(t, [2]string{"127.0.0.1:" + port, "hello"}, [2]string{answers[0].Name, answers[0].Reply})
	assert.EqualError(t, fleet.Errors(answers), "gone.test:8089 did not answer: no such host")
}

func TestANodeThatHangsIsSilent(t *testing.T) {
	_, port := listen(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	roster := fleet.New(fleet.Options{Peers: []config.URL{config.URL("http://127.0.0.1:" + port)}}).Roster(ctx)
	assert.ErrorContains(t, fleet.Errors(roster.Nodes), port+" did not answer")
}

func TestAPeerIsOnlyAnAddress(t *testing.T) {
	for peer, problem := range map[config.URL]string{
		"10.0.0.1:8089": "must start with", "http://:8089": "a host and a port", "http://a:0": "a host and a port", "http://u:p@localhost": "only a host",
		"http://localhost/api": "only a host", "dns+https://nodes.test": "admin_token must be set",
	} {
		doc := config.New("hotpath.yaml", "", nil)
		fleet.CheckPeers(doc.Root().Key("peers"), []config.URL{"http://localhost:8089/", peer}, "")
		assert.ErrorContains(t, doc.Err(), problem)
		assert.NotContains(t, doc.Err().Error(), "peers[0]")
	}
}
