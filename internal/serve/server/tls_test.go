package server_test

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/certs"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

// tlsSettings is what the server makes of a tls group with the given certificate.
func tlsSettings(t *testing.T, cert testbed.Cert, configure func(*server.TLSConfig)) *tls.Config {
	var settings server.TLSConfig
	settings.SetDefaults()
	if configure != nil {
		configure(&settings)
	}
	source, err := certs.WatchFiles(cert.CertFile, cert.KeyFile, slog.New(slog.DiscardHandler), nil)
	require.NoError(t, err)
	t.Cleanup(source.Close)
	return settings.With(source)
}

// listenTLS returns the address of a listener, and a configuration for its clients.
func listenTLS(t *testing.T, configure func(*server.TLSConfig)) (string, *tls.Config) {
	cert := testbed.WriteCert(t, t.TempDir())
	options := server.Options{
		Address: "127.0.0.1:0", TLS: tlsSettings(t, cert, configure), Metrics: server.NewMetrics(nil), Log: slog.New(slog.DiscardHandler),
		Routes: []route.Route{{Name: "empty", Path: "/empty", Methods: []string{"GET"}, Handler: func(*route.Reply, *route.Request) {}}},
	}
	options.SetDefaults()
	s, err := server.Listen(options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	return s.Addr().String(), cert.Trust()
}

// connectTLS makes one request on a new connection.
func connectTLS(address string, client *tls.Config) (*tls.ConnectionState, error) {
	transport := &http.Transport{TLSClientConfig: client.Clone(), ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get("https://" + address + "/empty")
	if err != nil {
		return nil, err
	}
	return response.TLS, response.Body.Close()
}

func TestTLSOffersHTTP2UnlessItIsTurnedOff(t *testing.T) {
	for want, configure := range map[string]func(*server.TLSConfig){"h2": nil, "http/1.1": func(c *server.TLSConfig) { c.HTTP2 = false }} {
		state, err := connectTLS(listenTLS(t, configure))
		require.NoError(t, err)
		assert.Equal(t, want, state.NegotiatedProtocol)
		assert.EqualValues(t, tls.VersionTLS13, state.Version)
	}
}

func TestTLSResumesSessions(t *testing.T) {
	address, client := listenTLS(t, nil)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		client.MaxVersion, client.ClientSessionCache = version, tls.NewLRUClientSessionCache(1)
		for _, resumed := range []bool{false, true} {
			state, err := connectTLS(address, client)
			require.NoError(t, err)
			assert.Equal(t, resumed, state.DidResume)
		}
	}
}

func TestTLSRefusesOldVersionsAndCiphers(t *testing.T) {
	address, client := listenTLS(t, nil)
	client.MinVersion, client.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	_, err := connectTLS(address, client)
	assert.ErrorContains(t, err, "protocol version")

	client.MaxVersion, client.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA}
	_, err = connectTLS(address, client)
	assert.ErrorContains(t, err, "handshake failure")

	address, client = listenTLS(t, func(c *server.TLSConfig) { c.MinVersion = "1.3" })
	client.MaxVersion = tls.VersionTLS12
	_, err = connectTLS(address, client)
	assert.ErrorContains(t, err, "protocol version")
}

func TestTLSTellsAPlainClientWhatIsWrong(t *testing.T) {
	address, _ := listenTLS(t, nil)

	response := testbed.Do(t, http.MethodGet, "http://"+address+"/empty", "")

	assert.Equal(t, http.StatusBadRequest, response.Status)
	assert.Contains(t, response.Body, "https_required")
}

func TestTheRedirectToHTTPSKeepsTheURL(t *testing.T) {
	for _, c := range []struct {
		from, to string
		port     int
	}{
		{"http://live.example/a%2Fb?c=d&e", "https://live.example/a%2Fb?c=d&e", 8443},
		{"http://live.example:8080/", "https://live.example:8443/", 8443},
		{"http://[::1]:80//other.example", "https://[::1]//other.example", 443},
	} {
		w := httptest.NewRecorder()
		server.RedirectToHTTPS(c.port).ServeHTTP(w, httptest.NewRequest(http.MethodGet, c.from, nil))
		assert.Equal(t, http.StatusPermanentRedirect, w.Code)
		assert.Equal(t, c.to, w.Header().Get("Location"))
	}
}

func TestEventsOverPlainHTTPAreRefusedAndNotRedirected(t *testing.T) {
	w := httptest.NewRecorder()
	server.RedirectToHTTPS(443).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "http://live.example/v1/batch", nil))
	assert.Equal(t, http.StatusBadRequest, w.Code)
	assert.Contains(t, w.Body.String(), "https://")
}
