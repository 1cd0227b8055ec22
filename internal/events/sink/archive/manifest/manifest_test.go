package manifest

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/objstoretest"
)

const (
	replacedKey = "dt=2021-06-01/hour=10/20210601T100001.000Z-k3x7node2abc-lake-000000000000-000000000041.jsonl.gz"
	manifestKey = ".rewrite/manifests/dt=2021-06-01/hour=10.json"
)

// A fakeBucket notes what is put, and fails on request.
type fakeBucket struct {
	objstore.Store
	objstore.Writer
	puts           []string
	getErr, putErr error
}

func (b *fakeBucket) Get(ctx context.Context, key string, o objstore.GetOptions) (*objstore.Object, error) {
	if b.getErr != nil {
		return nil, b.getErr
	}
	return b.Store.Get(ctx, key, o)
}

func (b *fakeBucket) Put(_ context.Context, key string, _ []byte) error {
	b.puts = append(b.puts, key)
	return b.putErr
}

func newBucket(t *testing.T) *fakeBucket { return &fakeBucket{Store: folder.NewStore(t.TempDir())} }

func TestVersion1IsWrittenAndRead(t *testing.T) {
	fixture, err := os.ReadFile("testdata/manifest-1.json")
	require.NoError(t, err)
	bucket := newBucket(t)
	for range 2 {
		require.NoError(t, Record(t.Context(), bucket, []string{replacedKey}))
	}
	require.Equal(t, string(fixture), objstoretest.Download(t, bucket, manifestKey))

	writer := Guard(bucket)
	require.NoError(t, writer.Put(t.Context(), replacedKey, nil))
	require.NoError(t, writer.Put(t.Context(), "dt=2021-06-01/hour=10/next", nil))
	assert.Equal(t, []string{"dt=2021-06-01/hour=10/next"}, bucket.puts)
}

func TestAPutWhoseAnswerWasLostIsNotRepeatedOnceItsFileIsReplaced(t *testing.T) {
	bucket := newBucket(t)
	writer := Guard(bucket)
	require.NoError(t, writer.Put(t.Context(), "dt=2021-06-01/hour=10/first", nil))
	bucket.putErr = errors.New("no answer")
	require.Error(t, writer.Put(t.Context(), replacedKey, nil))
	require.NoError(t, Record(t.Context(), bucket, []string{replacedKey}))
	require.NoError(t, writer.Put(t.Context(), replacedKey, nil))
	assert.Len(t, bucket.puts, 2)
}

func TestANodeWaitsForAManifestOnlyIfItMayYetReadIt(t *testing.T) {
	bucket := newBucket(t)
	bucket.getErr = objstore.ErrSlowDown
	require.ErrorIs(t, Guard(bucket).Put(t.Context(), replacedKey, nil), objstore.ErrSlowDown)
	bucket.getErr = objstore.ErrForbidden
	require.NoError(t, Guard(bucket).Put(t.Context(), replacedKey, nil))

	bucket.getErr = nil
	objstoretest.Upload(t, bucket, manifestKey, `{"version":2}`)
	require.NoError(t, Guard(bucket).Put(t.Context(), replacedKey, nil))
	assert.Len(t, bucket.puts, 2)
	assert.ErrorContains(t, Record(t.Context(), bucket, []string{replacedKey}), "has version 2")
}
