package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

func TestForwardedHeadersCountOnlyFromTrustedProxies(t *testing.T) {
	const direct = "127.0.0.1 http example.test"
	all := "X-Forwarded-For: 203.0.113.7|X-Forwarded-Proto: HTTPS|X-Forwarded-Host: shop.test:8443"
	for _, tc := range []struct{ name, trusted, headers, want string }{
		{"none is trusted", "", all, direct},
		{"another is trusted", "10.0.0.0/8", all, direct},
		{"the peer is trusted", "127.0.0.1", all, "203.0.113.7 https shop.test:8443"},
		{"the peer forwards nothing", "127.0.0.0/8", "X-Note: none", direct},
		{"the client wrote a hop of its own", "127.0.0.1", "X-Forwarded-For: 198.51.100.1, 203.0.113.7", "203.0.113.7 http example.test"},
		{"a chain of our proxies", "127.0.0.1 10.0.0.0/8", "X-Forwarded-For: 198.51.100.1, 203.0.113.7, 10.1.1.1", "203.0.113.7 http example.test"},
		{"a chain over several lines", "127.0.0.1 10.0.0.0/8", "X-Forwarded-For: 198.51.100.1|x-forwarded-for: 203.0.113.7|X-Forwarded-For: 10.1.1.1", "203.0.113.7 http example.test"},
		{"a client within our network", "127.0.0.1 10.0.0.0/8", "X-Forwarded-For: 10.2.2.2, 10.1.1.1", "10.2.2.2 http example.test"},
		{"a hop with a port", "127.0.0.1", "X-Forwarded-For: 203.0.113.7:51234", "203.0.113.7 http example.test"},
		{"IPv6 with a port", "127.0.0.1", "X-Forwarded-For: [2001:db8::1]:443", "2001:db8::1 http example.test"},
		{"IPv4 within IPv6", "127.0.0.1", "X-Forwarded-For: ::ffff:203.0.113.7", "203.0.113.7 http example.test"},
		{"values that make no sense", "127.0.0.1", "X-Forwarded-For: 203.0.113.7, unknown|X-Forwarded-Proto: gopher|X-Forwarded-Host: a\"b", direct},
	} {
		t.Run(tc.name, func(t *testing.T) {
			rig := startLaneRig(t, func(o *server.Options) {
				for text := range strings.FieldsSeq(tc.trusted) {
					var network server.Network
					require.NoError(t, network.UnmarshalText([]byte(text)))
					o.TrustedProxies = append(o.TrustedProxies, network)
				}
				o.Mounts = []route.Mount{{Name: "mounted", Pattern: "GET /mounted", Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					client := route.ClientOf(r)
					fmt.Fprint(w, client.Addr, " ", client.Scheme, " ", client.Host)
				})}}
			})
			headers := strings.Split(tc.headers, "|")
			overHTTP1(t, func(t *testing.T, way wayIn) {
				c := rig.enter(t, way)
				assert.Equal(t, tc.want, c.ask(wireRequest("GET /who", "", headers...)).Body)
				assert.Equal(t, direct, c.ask(wireRequest("GET /who", "")).Body, "nothing carries over to the next request")
				assert.Equal(t, tc.want, c.ask(wireRequest("GET /mounted", "", headers...)).Body)
			})
		})
	}
}
