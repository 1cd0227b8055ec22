package admin_test

import (
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/serve/admin"
	"hotpath/internal/testbed"
)

func serve(t *testing.T, token config.Secret) *admin.Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := admin.Serve(listener, nil, token, admin.NewMux(prometheus.NewRegistry()), slog.New(slog.DiscardHandler))
	t.Cleanup(s.Close)
	return s
}

func TestWithoutATokenOnlyLoopbackNamesAreAnswered(t *testing.T) {
	url := serve(t, "").URL()
	for host, status := range map[string]int{"localhost:9": 200, "127.0.0.1": 200, "[::1]:8089": 200, "evil.example": 403, "localhost.evil.example": 403, "192.0.2.1": 403} {
		for _, path := range []string{"/metrics", "/debug/pprof/heap"} {
			assert.Equal(t, status, testbed.Do(t, http.MethodGet, url+path, "", "Host", host).Status, host)
		}
	}
	assert.Equal(t, http.StatusForbidden, testbed.Do(t, http.MethodPost, url+"/api/sinks/a/replay", "", "Origin", "https://evil.example").Status)
}

func TestATokenIsNeededOnceItIsSet(t *testing.T) {
	url := serve(t, "s3cret").URL() + "/metrics"
	for authorization, status := range map[string]int{"": 401, "Bearer ": 401, "Bearer wrong": 401, "Bearer s3cret": 200, "Basic YW55OnMzY3JldA==": 200} {
		assert.Equal(t, status, testbed.Do(t, http.MethodGet, url, "", "Authorization", authorization, "Host", "node-1.internal").Status, authorization)
	}
}

func TestCommandsFindTheServerThroughTheDataFolderWhateverTheirToken(t *testing.T) {
	where := admin.Identity{DataDir: t.TempDir()}
	s := serve(t, "s3cret")
	s.Publish(where.DataDir)
	client, err := admin.Dial(t.Context(), where, "http", "127.0.0.1:0", "not yet reloaded")
	require.NoError(t, err)
	require.ErrorContains(t, client.Call(t.Context(), http.MethodGet, "/api/carve", nil, new(any)), "is carve configured?")

	s.Close()
	_, err = admin.Dial(t.Context(), where, "http", "127.0.0.1:0", "s3cret")
	assert.ErrorIs(t, err, admin.ErrNoServer)
}

func TestAnAddressThatCannotBeWrittenIsNotLeftEmptyAndComesLater(t *testing.T) {
	dir := t.TempDir()
	obstacle := testbed.WriteFile(t, dir, "admin.key/in the way", "")
	s := serve(t, "")
	s.Publish(dir)
	require.NoFileExists(t, filepath.Join(dir, "admin.url"))

	require.NoError(t, os.RemoveAll(filepath.Dir(obstacle)))
	testbed.WaitFor(t, "the address", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "admin.url"))
		return string(text) == s.URL()
	})
}
