package objstoretest

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/objstore"
)

// Upload stores an object.
func Upload(t *testing.T, s objstore.Store, key, body string) {
	t.Helper()
	require.NoError(t, s.Upload(t.Context(), key, func(w io.Writer) error {
		_, err := io.WriteString(w, body)
		return err
	}))
}

// Download returns an object's content.
func Download(t *testing.T, s objstore.Store, key string) string {
	t.Helper()
	file, err := s.Open(t.Context(), key)
	require.NoError(t, err, key)
	defer file.Close()
	body, err := io.ReadAll(file)
	require.NoError(t, err)
	return string(body)
}

// Keys lists a store.
func Keys(t *testing.T, s objstore.Store, dir, from string) (keys []string) {
	t.Helper()
	for entry, err := range s.List(t.Context(), dir, from) {
		require.NoError(t, err)
		keys = append(keys, entry.Key)
	}
	return keys
}

// RunStore checks the contract of objstore.Store on an empty one.
func RunStore(t *testing.T, s objstore.Store) {
	ctx := t.Context()
	t.Run("a listing is sorted, starts where asked and leaves out what is hidden", func(t *testing.T) {
		assert.Empty(t, Keys(t, s, "", ""))
		for _, key := range []string{"l/b/1", "l/b.x", "l/a", "l/b/2", "l/c", "l/.hidden/a", "l/b/.hidden", "list"} {
			Upload(t, s, key, "x")
		}
		assert.Equal(t, []string{"l/a", "l/b.x", "l/b/1", "l/b/2", "l/c"}, Keys(t, s, "l/", ""))
		assert.Equal(t, []string{"l/b/2", "l/c", "list"}, Keys(t, s, "", "l/b/2"))
		assert.Equal(t, []string{"l/.hidden/a"}, Keys(t, s, "l/.hidden/", ""))
	})
	t.Run("keys are moved, listed and deleted exactly as given", func(t *testing.T) {
		var moved []string
		for _, key := range AwkwardKeys {
			Upload(t, s, "from/"+key, key)
			require.NoError(t, s.Move(ctx, "from/"+key, "to/"+key))
			assert.Equal(t, key, Download(t, s, "to/"+key))
			if !strings.Contains(key, "/.") {
				moved = append(moved, "to/"+key)
			}
		}
		slices.Sort(moved)
		assert.Empty(t, Keys(t, s, "from/", ""))
		assert.Equal(t, moved, Keys(t, s, "to/", ""))
		require.NoError(t, s.Delete(ctx, append(moved, "absent/key", "from/")...))
		assert.Empty(t, Keys(t, s, "to/", ""))
	})
	t.Run("what is not there is missing", func(t *testing.T) {
		_, err := s.Open(ctx, "absent")
		assert.ErrorIs(t, err, objstore.ErrMissing)
		assert.ErrorIs(t, s.Move(ctx, "absent", "elsewhere"), objstore.ErrMissing)
	})
	t.Run("objects of any size come back whole", func(t *testing.T) {
		for _, body := range []string{"", strings.Repeat("\x00\xffab", 700_000)} {
			Upload(t, s, "sized", body)
			assert.True(t, body == Download(t, s, "sized"))
			found, err := objstore.Exists(ctx, s, "sized")
			assert.NoError(t, err)
			assert.True(t, found)
		}
	})
	t.Run("of the swaps from one version, one wins", func(t *testing.T) {
		require.NoError(t, objstore.CheckSwap(ctx, s, "probe"))
		etag := ""
		for round := range 3 {
			var wins atomic.Int32
			var winner string
			var all sync.WaitGroup
			for i := range 6 {
				all.Go(func() {
					newETag, err := s.Swap(ctx, "swapped", etag, fmt.Append(nil, round, i))
					if err != nil {
						assert.ErrorIs(t, err, objstore.ErrChanged)
					} else if wins.Add(1) == 1 {
						winner = newETag
					}
				})
			}
			all.Wait()
			require.EqualValues(t, 1, wins.Load())
			object, err := s.Get(ctx, "swapped", objstore.GetOptions{MaxSize: 10})
			require.NoError(t, err)
			require.Equal(t, winner, object.ETag)
			etag = winner
		}
	})
}
