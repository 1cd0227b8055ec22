// Package inputs runs loaders against a Kafka in the test's own process.
package inputs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/testbed"
)

// A rig is a topic, and an archive that its loaders share.
type rig struct {
	testbed.Topic
	t       *testing.T
	cluster *kfake.Cluster
	archive string
}

func newRig(t *testing.T, partitions int32) *rig {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return &rig{testbed.CreateTopic(t, cluster.ListenAddrs()[0], "events", partitions, nil), t, cluster, filepath.Join(t.TempDir(), "lake")}
}

// settings takes more for the input, for the archive, more sinks, and more for ingest.
func (r *rig) settings(input, archive, sinks, ingest string) string {
	return fmt.Sprintf(`ingest: {inputs: [{name: edge, url: %q, %s}], sinks: [{name: lake, url: "file://%s", %s}, %s], %s}`, r.URL(), input, r.archive, archive, sinks, ingest)
}

const soon, never = "roll_age: 50ms", "roll_age: 1h"

func (r *rig) write(values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	r.Produce(records...)
}

// writeTracks spreads events over the partitions, and returns their ids.
func (r *rig) writeTracks(prefix string, n int) (ids []string) {
	var records []*kgo.Record
	for i := range n {
		user := fmt.Sprint("user-", i%50)
		ids = append(ids, fmt.Sprint(prefix, i))
		records = append(records, kgo.KeyStringRecord(user, testbed.Track(user, ids[i])))
	}
	r.Produce(records...)
	return ids
}

func (r *rig) awaitCommitted(h *testbed.Hotpath) {
	r.t.Helper()
	all := r.Count()
	h.WaitFor("every record to be committed", func() bool { return r.Committed("hotpath") == all })
}

func (r *rig) lines() []string { return testbed.ArchiveLines(r.t, r.archive) }
func (r *rig) ids() []string   { return testbed.MessageIDs(r.lines()) }

func api(t *testing.T, h *testbed.Hotpath, path string) gjson.Result {
	return gjson.Parse(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/"+path, "").Body)
}

// await waits until the first input's status has a value at a path.
func await(t *testing.T, h *testbed.Hotpath, path string, want any) {
	t.Helper()
	testbed.WaitFor(t, fmt.Sprint(path, " to be ", want), func() bool { return api(t, h, "inputs").Get("0."+path).String() == fmt.Sprint(want) })
}

// startHook returns the settings of a sink that fails until it is mended.
func startHook(t *testing.T) (sink string, mend func()) {
	var works atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !works.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("name: hook, url: %q", server.URL), func() { works.Store(true) }
}
