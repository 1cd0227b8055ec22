//go:build integration

package history

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite/rewritetest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/objstoretest"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/testbed"
)

// A bucket is one test's prefix on the server.
type bucket struct {
	objstore.Store
	server *testbed.MinIO
	url    config.URL
	aws    awsclient.Config
}

func newBucket(t *testing.T, server *testbed.MinIO) bucket {
	b := bucket{server: server, url: config.URL("s3://lake/" + rand.Text()), aws: awsclient.Config{Endpoint: config.URL(server.URL)}}
	opened, err := s3.Open(t.Context(), b.url, b.aws)
	require.NoError(t, err)
	t.Cleanup(opened.CloseIdleConnections)
	b.Store = opened.Store()
	return b
}

func (b bucket) newHotpath(t *testing.T) *testbed.Hotpath {
	return testbed.NewHotpath(t, `ingest: {sinks: [{name: lake, url: "`+string(b.url)+`", endpoint: "`+b.server.URL+`"}]}`)
}

func TestBuckets(t *testing.T) {
	testbed.UseAWSEnv(t)
	server := testbed.StartMinIO(t, "lake")
	t.Run("a bucket is a store", func(t *testing.T) { objstoretest.RunStore(t, newBucket(t, server)) })
	t.Run("rewriting", func(t *testing.T) {
		rewritetest.Run(t, func(t *testing.T) objstore.Store { return newBucket(t, server) })
	})
	t.Run("Segment's logs are imported once", func(t *testing.T) { importsSegmentsLogs(t, newBucket(t, server)) })
	t.Run("a node that crashed does not publish a compacted file again", func(t *testing.T) { publishesOnce(t, newBucket(t, server)) })
	t.Run("a role that may only read changes nothing", func(t *testing.T) {
		b := newBucket(t, server)
		command := b.newHotpath(t).CLI("compact", "--sink", "lake")
		command.Env = server.EnvAllowing("s3:GetObject")
		status, output := command.Run(t)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "AccessDenied")
	})
}

func importsSegmentsLogs(t *testing.T, b bucket) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, history(60, 3))
	require.NoError(t, errors.Join(err, w.Close()))
	const key = "segment-logs/SOURCE/1622505600000/1622505601234.0a1b2c.gz"
	b.server.Put(key, packed.Bytes())
	b.server.Put("segment-logs/SOURCE-2/1622505600000/another.gz", []byte("of another source"))

	h := b.newHotpath(t)
	assert.Contains(t, h.CLI("import", "--sink", "lake", "s3://lake/segment-logs/SOURCE").Output(t), "wrote 60 events in 3 files")
	output := h.CLI("import", "--sink", "lake", "--since", "2021-06-01T02:00:00Z", "s3://lake/"+key, string(b.url)).Output(t)
	assert.Contains(t, output, "2 unopened files\nsink lake: wrote 0 events in 0 files; 40 duplicates")
	assert.Len(t, rewritetest.IDs(t, b), 60)
}

// publishesOnce repeats a batch in a new sink, as a node does that crashed before it saved its cursor.
func publishesOnce(t *testing.T, b bucket) {
	publish := func(n int, id string) {
		settings := deliver.Config{Name: "lake", URL: b.url, BackEnd: &archive.BucketConfig{Bucket: s3.Config{AWS: b.aws}}}
		opened, err := settings.Open(t.Context(), "node", nil)
		require.NoError(t, err)
		defer opened.Close()
		lake := sinktest.Drive(opened)
		sinktest.AddReceived(lake, rewritetest.Hour, []string{rewritetest.Event(id)})
		name := strings.TrimSuffix(path.Base(rewritetest.NodeKey(rewritetest.Hour, n, archive.JSONLines)), archive.JSONLines.Extension())
		require.NoError(t, lake.Flush(t.Context(), sink.Batch{Name: name, Time: rewritetest.Hour}))
	}
	publish(1, "a")
	publish(2, "b")
	assert.Contains(t, b.newHotpath(t).CLI("compact", "--sink", "lake").Output(t), "2 files into 1")
	publish(2, "b")
	publish(3, "c")
	assert.Equal(t, []string{"a", "b", "c"}, rewritetest.IDs(t, b))
}
