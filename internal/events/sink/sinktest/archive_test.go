package sinktest_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/testbed"
)

// A volume goes away by having a file take the place of its mount point. It hangs in List, with which
// publishing a file begins.
type volume struct {
	disk.FS
	t       *testing.T
	path    string
	frozen  atomic.Pointer[chan struct{}]
	waiting atomic.Bool
}

func (v *volume) Cut() {
	require.NoError(v.t, os.Rename(v.path, v.path+".away"))
	require.NoError(v.t, os.WriteFile(v.path, nil, 0o600))
}

func (v *volume) Silence()      { v.frozen.Store(new(make(chan struct{}))) }
func (v *volume) Waiting() bool { return v.waiting.Load() }

func (v *volume) List(dir string) ([]string, error) {
	if thawed := v.frozen.Load(); thawed != nil {
		v.waiting.Store(true)
		<-*thawed
	}
	return v.FS.List(dir)
}

func (v *volume) Mend() {
	if thawed := v.frozen.Swap(nil); thawed != nil {
		close(*thawed)
		return
	}
	require.NoError(v.t, os.Remove(v.path))
	require.NoError(v.t, os.Rename(v.path+".away", v.path))
}

func TestFolderArchiveConforms(t *testing.T) {
	sinktest.Run(t, sinktest.Kind{Ordered: true, Once: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		mount := &volume{FS: disk.OS, t: t, path: filepath.Join(t.TempDir(), "volume")}
		require.NoError(t, os.Mkdir(mount.path, 0o700))
		dir := filepath.Join(mount.path, "events")
		return sinktest.Destination{
			Open: func() (sink.Sink, error) {
				return archive.New(sinktest.Roll, folder.NewWriter(mount, dir, "node"), sinktest.Options), nil
			},
			Received: func() []string { return testbed.ArchiveLines(t, dir) },
			Outage:   mount,
			Pruner:   rewrite.Pruner{Archive: &rewrite.Archive{Store: folder.NewStore(dir)}},
		}
	}})
}

func TestBucketArchiveConforms(t *testing.T) {
	testbed.UseAWSEnv(t)
	sinktest.Run(t, sinktest.Kind{Ordered: true, Once: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		var mu sync.Mutex
		objects := map[string][]byte{}
		store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case r.Method == http.MethodDelete:
				delete(objects, r.URL.Path)
			case r.Method != http.MethodPut || err != nil:
				w.WriteHeader(http.StatusNotFound)
			case objects[r.URL.Path] != nil && r.Header.Get("If-None-Match") == "*":
				w.WriteHeader(http.StatusPreconditionFailed)
			default:
				objects[r.URL.Path] = body
			}
		}))
		t.Cleanup(store.Close)
		return sinktest.Bucket(t, store.Listener.Addr().String(), "s3://bucket/events", func() map[string][]byte {
			mu.Lock()
			defer mu.Unlock()
			return maps.Clone(objects)
		})
	}})
}
