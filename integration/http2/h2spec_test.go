//go:build integration

package http2_test

import (
	"context"
	"io"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/certs"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

// h2spec leaves a GET open, sends a faulty frame on it, and expects an error. The binary's routes
// answer a GET at once, and that reply may overtake the frame. So the listener here has a route
// that waits for the end of every request.
func TestH2specFindsNoFault(t *testing.T) {
	cert, log := testbed.WriteCert(t, t.TempDir()), slog.New(slog.DiscardHandler)
	source, err := certs.WatchFiles(cert.CertFile, cert.KeyFile, log, nil)
	require.NoError(t, err)
	defer source.Close()
	var secure server.TLSConfig
	secure.SetDefaults()
	options := server.Options{Address: "127.0.0.1:0", TLS: secure.With(source), Metrics: server.NewMetrics(nil), Log: log}
	options.SetDefaults()
	options.Routes = []route.Route{{Name: "all", Path: "/*", Methods: []string{"GET", "HEAD", "POST"}, Handler: func(w *route.Reply, r *route.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Body = []byte("hello, h2spec")
	}}}
	listener, err := server.Listen(options)
	require.NoError(t, err)
	defer func() { assert.NoError(t, listener.Shutdown(context.Background())) }()

	port := testbed.Port(listener.Addr().String())
	_, output := testbed.Command{Args: []string{testbed.Tool(t, "h2spec"), "--tls", "--insecure", "--strict", "--timeout", "10", "--host", "127.0.0.1", "--port", port}}.Run(t)

	assert.Contains(t, output, "146 tests, 146 passed, 0 skipped, 0 failed")
}
