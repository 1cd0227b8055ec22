package merge_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/archive/rewrite/rewritetest"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/objstoretest"
)

func hour(n int) time.Time { return rewritetest.Hour.Add(time.Duration(n) * time.Hour) }

// put stores a node's nth file of an hour, and returns its key.
func put(t *testing.T, store objstore.Store, h, n int, format archive.Format, ids ...string) string {
	key := rewritetest.NodeKey(hour(h), n, format)
	rewritetest.Put(t, store, key, ids...)
	return key
}

func compact(t *testing.T, store objstore.Store, since, until time.Time) (total merge.Compaction, unreadable []string) {
	lease := rewritetest.Acquire(t, store, "compact")
	total, err := merge.Compact(t.Context(), lease, merge.CompactOptions{
		Since: since, Until: until,
		Merged:     func(time.Time, merge.Compaction) {},
		Unreadable: func(e *rewrite.FileError) { unreadable = append(unreadable, e.Key) },
	})
	require.NoError(t, err)
	require.NoError(t, lease.Release())
	return total, unreadable
}

// describe gives each file's hour, format and ids.
func describe(t *testing.T, store objstore.Store) (files []string) {
	contents := rewritetest.Contents(t, store)
	for _, key := range slices.Sorted(maps.Keys(contents)) {
		file := rewrite.FileOf(objstore.Entry{Key: key})
		files = append(files, fmt.Sprint(file.Hour.Hour(), " ", file.Format.Name(), " ", contents[key]))
	}
	return files
}

func TestOnlyFinishedHoursInTheRangeAreMerged(t *testing.T) {
	store := folder.NewStore(t.TempDir())
	for h := range 3 {
		put(t, store, h, 1, archive.JSONLines, fmt.Sprint("a", h))
		put(t, store, h, 2, archive.JSONLines, fmt.Sprint("b", h))
	}
	compact(t, store, hour(1).Add(30*time.Minute), hour(3).Add(-time.Second))
	assert.Equal(t, []string{"10 jsonl [a0]", "10 jsonl [b0]", "11 jsonl [a1 b1]", "12 jsonl [a2]", "12 jsonl [b2]"}, describe(t, store))
}

func TestRepeatsGoAcrossFilesFormatsAndTheStrokeOfTheHour(t *testing.T) {
	store := folder.NewStore(t.TempDir())
	put(t, store, 0, 1, archive.JSONLines, "a", "b", "a")
	put(t, store, 0, 2, archive.Parquet, "c", "b")
	put(t, store, 0, 3, archive.Parquet, "d", "c")
	put(t, store, 1, 1, archive.JSONLines, "d", "e")
	put(t, store, 2, 1, archive.JSONLines, "e")
	untouched := put(t, store, 5, 1, archive.JSONLines, "f")

	total, _ := compact(t, store, time.Time{}, time.Now())
	assert.Equal(t, merge.Compaction{Removed: 5, Added: 3, Events: 5, Repeats: 5}, total)
	assert.Equal(t, []string{"10 jsonl [a b]", "10 parquet [c d]", "11 jsonl [e]", "15 jsonl [f]"}, describe(t, store))
	keys := objstoretest.Keys(t, store, "", "")
	assert.Contains(t, keys, untouched)

	total, _ = compact(t, store, time.Time{}, time.Now())
	assert.Zero(t, total)
	assert.Equal(t, keys, objstoretest.Keys(t, store, "", ""))

	put(t, store, 1, 9, archive.JSONLines, "late", "e")
	compact(t, store, time.Time{}, time.Now())
	assert.Contains(t, describe(t, store), "11 jsonl [e late]")
}

func TestADamagedFileStaysAndCountsForNothing(t *testing.T) {
	store := folder.NewStore(t.TempDir())
	damaged := put(t, store, 0, 1, archive.JSONLines, "a", "only in the damaged file")
	whole := objstoretest.Download(t, store, damaged)
	objstoretest.Upload(t, store, damaged, whole[:len(whole)-4])
	put(t, store, 0, 2, archive.JSONLines, "b")
	put(t, store, 0, 3, archive.JSONLines, "c")
	put(t, store, 1, 1, archive.JSONLines, "a")

	_, unreadable := compact(t, store, time.Time{}, time.Now())
	assert.Equal(t, []string{damaged}, unreadable)
	assert.Equal(t, whole[:len(whole)-4], objstoretest.Download(t, store, damaged))
	require.NoError(t, store.Delete(t.Context(), damaged))
	assert.Equal(t, []string{"10 jsonl [b c]", "11 jsonl [a]"}, describe(t, store))
}

func TestEventsAreTheSameOnlyByTheirSourceAndARealID(t *testing.T) {
	same := func(a, b string) bool {
		tag := func(line string) merge.Tag {
			source, id := event.Line(line).Identity()
			return merge.TagOf(source, id, event.Line(line))
		}
		return tag(a) == tag(b)
	}
	assert.True(t, same(`{"messageId":"é","sourceName":"a","n":1}`, `{"sourceName": "a", "messageId": "\u00e9"}`))
	assert.True(t, same(`{"messageId":"{3F25-04E0}","n":1}`, `{"messageId":"{3F25-04E0}"}`))
	assert.False(t, same(`{"messageId":"m","sourceName":"a"}`, `{"messageId":"m","sourceName":"b"}`))
	for _, id := range []string{`"true"`, `"{}"`, `"[1]"`, `""`, `null`} {
		assert.False(t, same(`{"messageId":`+id+`,"n":1}`, `{"messageId":`+id+`,"n":2}`), id)
	}
}
