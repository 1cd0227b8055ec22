package live_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live/livetest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

func TestAFileIsASource(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "results.json")
	livetest.Run(t, livetest.Store{
		Settings: fmt.Sprintf("url: %q", config.FileURL(path)),
		Put:      func(text string) { testbed.ReplaceFile(t, dir, "results.json", text) },
		Delete:   func() { require.NoError(t, os.Remove(path)) },
		Stop:     func() { require.NoError(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o755))) },
		Start:    func() { require.NoError(t, os.Remove(path)) },
	})
}

func TestAURLIsASource(t *testing.T) {
	t.Parallel()
	address := testbed.FreeAddress(t)
	var document atomic.Pointer[string]
	var monolith *http.Server
	start := func() {
		listener, err := net.Listen("tcp", address)
		require.NoError(t, err)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if text := document.Load(); r.Header.Get("X-Key") != "hush-header" || r.URL.RawQuery != "key=hush-query" {
				w.WriteHeader(http.StatusForbidden)
			} else if text == nil {
				w.WriteHeader(http.StatusNotFound)
			} else {
				_, _ = io.WriteString(w, *text)
			}
		})}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
		monolith = server
	}
	start()
	livetest.Run(t, livetest.Store{
		Settings: `url: "http://me:hush-password@` + address + `/slow?key=hush-query", headers: {X-Key: hush-header}`,
		Secret:   "hush",
		Put:      func(text string) { document.Store(&text) },
		Delete:   func() { document.Store(nil) },
		Stop:     func() { require.NoError(t, monolith.Close()) },
		Start:    start,
	})
}

func TestRewritesThatKeepSizeAndTimeAreNoticed(t *testing.T) {
	t.Parallel()
	h, viewer := startWatching(t, `{"n":1}`, "")
	path := filepath.Join(h.Command.Dir, "results.json")
	before, err := os.Stat(path)
	require.NoError(t, err)

	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = f.WriteAt([]byte("2"), 5)
	require.NoError(t, errors.Join(err, f.Close(), os.Chtimes(path, before.ModTime(), before.ModTime())))

	assert.Equal(t, `{"n":2}`, viewer.NextVersion())
}

func TestAKubernetesVolumeIsFollowedThroughItsLinks(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `live: {documents: [{name: results, url: "file://results.json", every: 10ms}]}`)
	in := func(name string) string { return filepath.Join(h.Command.Dir, name) }
	swap := func(folder, text string) {
		testbed.WriteFile(t, in(folder), "results.json", text)
		require.NoError(t, os.Symlink(folder, in("..data_tmp")))
		require.NoError(t, os.Rename(in("..data_tmp"), in("..data")))
	}
	swap("..one", `{"n":1}`)
	require.NoError(t, os.Symlink("..data/results.json", in("results.json")))
	viewer := livetest.Watch(t, http.DefaultClient, h.Start().URL+"/v1/live/results/events")
	require.Equal(t, `{"n":1}`, viewer.NextVersion())

	swap("..two", `{"n":2}`)

	assert.Equal(t, `{"n":2}`, viewer.NextVersion())
}
