package rewrite_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/archive/rewrite/rewritetest"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/objstoretest"
)

func newFolder(t *testing.T) objstore.Store { return folder.NewStore(t.TempDir()) }

func TestRewritingAFolder(t *testing.T) { rewritetest.Run(t, newFolder) }

func TestOnlyHotpathsOwnNamesAreOwn(t *testing.T) {
	const dir, node = "dt=2021-06-01/hour=10/", "20210601T100000.123Z-k3x7node2abc-my-lake.1-000000000000-000000000041"
	for key, own := range map[string]bool{
		dir + node + ".jsonl.gz":                                            true,
		dir + node + "-replay-a1B2.parquet":                                 true,
		dir + node + "-copy-0123456789abcdef.jsonl.gz":                      true,
		dir + "20210601T100000.000Z-import-0123456789abcdef-000001.parquet": true,
		dir + node + " copy.jsonl.gz":                                       false,
		dir + node + ".jsonl.gz.bak":                                        false,
		dir + "old/" + node + ".jsonl.gz":                                   false,
		"backup/" + dir + node + ".jsonl.gz":                                false,
		"dt=2021-06-01/hour=1/" + node + ".jsonl.gz":                        false,
		dir + "part-00000.parquet":                                          false,
	} {
		assert.Equal(t, own, rewrite.FileOf(objstore.Entry{Key: key}).Own, key)
	}
}

func TestRemoveCopiesOnlyWhatItMustAndNamesWhatItCannot(t *testing.T) {
	store := newFolder(t)
	key := func(n int, format archive.Format) string { return rewritetest.NodeKey(rewritetest.Hour, n, format) }
	rewritetest.Put(t, store, key(1, archive.Parquet), "a", "x1", "x2", "b")
	rewritetest.Put(t, store, key(2, archive.JSONLines), "c")
	rewritetest.Put(t, store, "foreign.jsonl.gz", "x1")
	objstoretest.Upload(t, store, key(3, archive.JSONLines), "damaged")
	objstoretest.Upload(t, store, "notes.txt", "x1")

	lease := rewritetest.Acquire(t, store, "erase")
	var removal rewrite.Removal
	for _, id := range []string{"x2", "x1"} {
		var err error
		removal, err = lease.Remove(t.Context(), lease.All(t.Context()), func(line event.Line) bool { return strings.Contains(string(line), id) })
		require.NoError(t, err)
		assert.Equal(t, []int{1, 1}, []int{removal.Events, removal.Files})
	}
	require.Len(t, removal.Failed, 3)
	assert.Equal(t, key(3, archive.JSONLines), removal.Failed[0].Key)
	assert.ErrorIs(t, removal.Failed[1], rewrite.ErrForeign)
	assert.ErrorIs(t, removal.Failed[2], rewrite.ErrUnknownFormat)

	keys := objstoretest.Keys(t, store, "", "")
	assert.Regexp(t, `-000000000001-copy-[0-9a-f]{16}\.parquet$`, keys[0])
	assert.Equal(t, []string{key(2, archive.JSONLines), key(3, archive.JSONLines), "foreign.jsonl.gz", "notes.txt"}, keys[1:])
	require.NoError(t, store.Delete(t.Context(), key(3, archive.JSONLines), "notes.txt"))
	assert.Equal(t, []string{"a", "b", "c", "x1"}, rewritetest.IDs(t, store))
}

// interrupted is an archive whose compaction was killed right after its commit.
func interrupted(t *testing.T) objstore.Store {
	store := newFolder(t)
	lease, err := os.ReadFile("testdata/lease-1.json")
	require.NoError(t, err)
	objstoretest.Upload(t, store, ".rewrite/lease.json", string(lease))
	rewritetest.Put(t, store, rewritetest.NodeKey(rewritetest.Hour, 1, archive.JSONLines), "old")
	return store
}

func TestAChangeInALeaseOfVersion1IsFinished(t *testing.T) {
	store := interrupted(t)
	rewritetest.Put(t, store, "new.jsonl.gz", "new")
	require.NoError(t, store.Move(t.Context(), "new.jsonl.gz", ".rewrite/staging/0123456789abcdef/fedcba9876543210.part"))
	rewritetest.Acquire(t, store, "next")
	assert.Equal(t, []string{"new"}, rewritetest.IDs(t, store))
}

func TestOldFilesStayIfSomeoneHasDeletedTheStagedOne(t *testing.T) {
	store := interrupted(t)
	rewritetest.Acquire(t, store, "next")
	assert.Equal(t, []string{"old"}, rewritetest.IDs(t, store))
}

func TestALeaseThatCannotBeReadIsRefused(t *testing.T) {
	for text, want := range map[string]string{`{"version":2}`: "has version 2", `{"vers`: "is damaged"} {
		a := &rewrite.Archive{Store: newFolder(t)}
		objstoretest.Upload(t, a.Store, ".rewrite/lease.json", text)
		_, err := a.Acquire(t.Context(), rewrite.Options{Command: "compact"})
		assert.ErrorContains(t, err, want)
	}
}
