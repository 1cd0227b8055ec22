package rewritetest

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/objstore"
)

// Hour is when the events of these tests were received.
var Hour = time.Date(2021, 6, 1, 10, 0, 0, 0, time.UTC)

// NodeKey is the key of a node's nth file in an hour.
func NodeKey(hour time.Time, n int, format archive.Format) string {
	at := hour.Add(time.Duration(n) * time.Second)
	return fmt.Sprintf("%s%s-k3x7node2abc-my.lake-%012d-%012d%s", archive.Partition(at), at.Format("20060102T150405.000Z"), n, n, format.Extension())
}

// Event is a stored event of the source "web".
func Event(id string) string {
	return fmt.Sprintf(`{"type":"page","userId":"u","messageId":%q,"timestamp":"2021-06-01T10:00:00.000Z","receivedAt":"2021-06-01T10:00:00.000Z","sourceName":"web"}`, id)
}

// Put stores a file that has an [Event] for each id.
func Put(t *testing.T, store objstore.Store, key string, ids ...string) {
	t.Helper()
	require.NoError(t, store.Upload(t.Context(), key, func(w io.Writer) error {
		encoder := archive.FormatOf(key).NewEncoder(w)
		for _, id := range ids {
			if err := encoder.Add(event.Line(Event(id))); err != nil {
				return err
			}
		}
		return encoder.Close()
	}))
}

// Contents returns the messageIds that a query would find in each file, all of which must be whole.
func Contents(t *testing.T, store objstore.Store) map[string][]string {
	t.Helper()
	var mu sync.Mutex
	contents := map[string][]string{}
	a := &rewrite.Archive{Store: store}
	failed, err := a.Scan(t.Context(), a.All(t.Context()), func(file rewrite.File, line event.Line) {
		_, id := line.Identity()
		mu.Lock()
		defer mu.Unlock()
		contents[file.Key] = append(contents[file.Key], string(id))
	})
	require.NoError(t, err)
	require.Empty(t, failed)
	return contents
}

// IDs returns the messageIds of all files, in the order of the files' keys.
func IDs(t *testing.T, store objstore.Store) (ids []string) {
	t.Helper()
	contents := Contents(t, store)
	for _, key := range slices.Sorted(maps.Keys(contents)) {
		ids = append(ids, contents[key]...)
	}
	return ids
}

// Acquire takes the lease from a holder that has not renewed it for a moment. The end of the test releases it.
func Acquire(t *testing.T, store objstore.Store, command string) *rewrite.Lease {
	t.Helper()
	a := &rewrite.Archive{Store: store, Format: archive.JSONLines}
	lease, err := a.Acquire(t.Context(), rewrite.Options{Command: command, Expiry: 30 * time.Millisecond, Wait: time.Minute})
	require.NoError(t, err)
	t.Cleanup(func() { _ = lease.Release() })
	return lease
}
