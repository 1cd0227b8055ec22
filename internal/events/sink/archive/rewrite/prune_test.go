package rewrite_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/archive/rewrite/rewritetest"
	"hotpath/internal/platform/objstore/objstoretest"
)

func TestAPruneThatIsKilledAtAnyStepIsFinishedByTheNext(t *testing.T) {
	hour := rewritetest.Hour
	old, later := hour.Add(-time.Hour), hour.Add(time.Hour)
	conditions := sink.Conditions{Until: hour}
	for step := 0; ; step++ {
		store := newFolder(t)
		rewritetest.Put(t, store, rewritetest.NodeKey(old, 1, archive.JSONLines), "old")
		rewritetest.Put(t, store, rewritetest.NodeKey(old, 2, archive.Parquet), "old")
		rewritetest.Put(t, store, rewritetest.NodeKey(later, 1, archive.JSONLines), "kept")
		mortal := rewritetest.KillAfter(store, step)
		_, err := rewrite.Pruner{Archive: &rewrite.Archive{Store: mortal}, Lease: rewrite.Options{Expiry: time.Hour}}.Prune(t.Context(), conditions)
		require.Equal(t, mortal.Killed(), err != nil, "step %d: %v", step, err)

		_, err = rewrite.Pruner{Archive: &rewrite.Archive{Store: store}, Lease: rewrite.Options{Expiry: 30 * time.Millisecond}}.Prune(t.Context(), conditions)
		require.NoError(t, err)
		require.Equal(t, []string{"kept"}, rewritetest.IDs(t, store), "after a kill at step %d", step)
		if !mortal.Killed() {
			require.Greater(t, step, 8)
			return
		}
	}
}

func TestAPruneNamesWhatItCannotDeleteInItsPeriod(t *testing.T) {
	store, hour := newFolder(t), rewritetest.Hour
	damaged := func(hours time.Duration) string {
		key := rewritetest.NodeKey(hour.Add(hours*time.Hour), 1, archive.JSONLines)
		objstoretest.Upload(t, store, key, "damaged")
		return key
	}
	whole, partly, outside := damaged(-1), damaged(0), damaged(1)
	rewritetest.Put(t, store, "foreign.jsonl.gz", "a")
	objstoretest.Upload(t, store, "notes.txt", "")

	done, err := rewrite.Pruner{Archive: &rewrite.Archive{Store: store}}.Prune(t.Context(), sink.Conditions{Until: hour.Add(time.Minute)})
	require.ErrorIs(t, err, rewrite.ErrForeign)
	assert.ErrorContains(t, err, partly)
	assert.NotContains(t, err.Error(), outside)
	assert.Equal(t, []string{"notes.txt"}, done.Skipped)
	keys := objstoretest.Keys(t, store, "", "")
	assert.NotContains(t, keys, whole)
	assert.Subset(t, keys, []string{partly, outside, "foreign.jsonl.gz"})
}
