package iceberg_test

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icebergtest"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/maintain"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

type rig struct {
	*icebergtest.Catalog
	t        *testing.T
	settings *iceberg.Config
	url      config.URL
}

func newRig(t *testing.T) *rig {
	r := &rig{Catalog: icebergtest.Start(t), t: t, settings: config.Defaults[iceberg.Config]()}
	r.url = urlAt(r.Listener.Addr().String())
	return r
}

func urlAt(address string) config.URL {
	return config.URL("iceberg+http://" + address + "/analytics/events")
}

func (r *rig) options(id string) sink.OpenOptions {
	isBackfill := strings.HasPrefix(id, "import")
	return sink.OpenOptions{Name: "lake", URL: r.url, ID: id, Backfill: isBackfill, Log: slog.New(slog.DiscardHandler), Counter: sink.Unregistered}
}

// open makes a backfill for an id that starts with "import".
func (r *rig) open(id string) *sinktest.Driver {
	opened, err := r.settings.Open(r.t.Context(), r.options(id))
	require.NoError(r.t, err)
	r.t.Cleanup(opened.Close)
	return sinktest.Drive(opened)
}

func (r *rig) send(d *sinktest.Driver, lines ...string) {
	r.t.Helper()
	require.NoError(r.t, d.Flush(r.t.Context(), sinktest.Add(d, lines...)))
}

func (r *rig) table() *icetable.Table {
	opened, err := r.settings.OpenTable(r.t.Context(), urlAt(r.Listener.Addr().String()))
	require.NoError(r.t, err)
	r.t.Cleanup(opened.Close)
	return opened
}

func (r *rig) contents() *icetable.Contents {
	r.t.Helper()
	state, err := r.table().LoadOrCreate(r.t.Context())
	require.NoError(r.t, err)
	contents, err := state.Contents(r.t.Context())
	require.NoError(r.t, err)
	return contents
}

func (r *rig) lines() []string {
	r.t.Helper()
	return icebergtest.Lines(r.t, r.settings, urlAt(r.Listener.Addr().String()))
}

// ids are those of the head's events, in order and with spaces between.
func (r *rig) ids() string {
	r.t.Helper()
	return strings.Join(slices.Sorted(slices.Values(testbed.MessageIDs(r.lines()))), " ")
}

// files returns the table's files whose names end so, whether or not a snapshot has them.
func (r *rig) files(suffix string) (paths []string) {
	require.NoError(r.t, filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// onDisk returns every event in any file.
func (r *rig) onDisk() string {
	var files []*icetable.File
	for _, path := range r.files(".parquet") {
		files = append(files, &icetable.File{Path: path, IsParquet: true})
	}
	return strings.Join(icebergtest.LinesOf(r.t, r.contents().State, files...), "\n")
}

// requireWhole reads every file of every snapshot.
func (r *rig) requireWhole() {
	r.t.Helper()
	h, err := r.table().History(r.t.Context(), nil)
	require.NoError(r.t, err)
	icebergtest.LinesOf(r.t, h.State, h.Files()...)
}

func (r *rig) setProperty(key, value string) {
	r.Edit(func(t *catalog.Table) { t.Metadata.Properties[key] = value })
}

func (r *rig) age(paths ...string) {
	for _, path := range paths {
		require.NoError(r.t, os.Chtimes(path, time.Time{}, time.Now().Add(-73*time.Hour)))
	}
}

func (r *rig) compact() (days map[string]merge.Compaction, cleanup maintain.Cleanup) {
	r.t.Helper()
	days = map[string]merge.Compaction{}
	cleanup, err := maintain.Compact(r.t.Context(), r.table(), maintain.CompactOptions{
		Lease:  rewrite.Options{Command: "compact"},
		Merged: func(day string, c merge.Compaction) { days[day] = c },
		Failed: func(day string, err error) { r.t.Errorf("%s: %v", day, err) },
	})
	require.NoError(r.t, err)
	return days, cleanup
}

func (r *rig) erase(users ...string) (sink.Erasure, error) {
	return r.open("import-erase").Erase(r.t.Context(), sink.Selection{Users: users})
}

func isCommit(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/tables/events")
}

// atCommit lets intercept have the commit that follows so many others. Every other request passes.
func (r *rig) atCommit(after int, intercept icebergtest.Interceptor) {
	var mu sync.Mutex
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		mu.Lock()
		isChosen := isCommit(request) && after == 0
		if isCommit(request) {
			after--
		}
		mu.Unlock()
		if isChosen {
			intercept(w, request, next)
		} else {
			next.ServeHTTP(w, request)
		}
	})
}

// track takes a time in March 2027, such as "01T10:00".
func track(id, user, at string) string {
	return fmt.Sprintf(`{"messageId":%q,"type":"track","event":"Read","userId":%q,"sourceName":"web","timestamp":"2027-03-%s:00.000Z","receivedAt":"2027-03-%[3]s:00.000Z"}`, id, user, at)
}
