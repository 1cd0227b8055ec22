package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/archive/rewrite/rewritetest"
	"hotpath/internal/platform/objstore/folder"
)

// The input has long runs of one hour, whose blocks are joined whole, between stretches of disorder and repeats.
func TestAMergeKeepsTheFirstOfEachEventInOrderThroughManySpills(t *testing.T) {
	for _, format := range archive.Formats {
		rng := rand.New(rand.NewPCG(1, 2))
		store := folder.NewStore(t.TempDir())
		put(t, store, 0, 1, archive.JSONLines, "7", "12000")
		lease := rewritetest.Acquire(t, store, "import")
		m := merge.New(200 << 10)
		defer m.Close()

		seen := map[string]bool{"7": true, "12000": true}
		var want [3][]string
		for i := range 20_000 {
			id, h := fmt.Sprint(i), i/2500%3
			if i/4000%2 == 1 {
				id, h = fmt.Sprint(rng.IntN(i*2)), rng.IntN(3)
			}
			line := event.Line(rewritetest.Event(id))
			require.NoError(t, m.Add(hour(h), merge.TagOf([]byte("web"), []byte(id), line), line))
			if !seen[id] {
				seen[id] = true
				want[h] = append(want[h], id)
			}
		}
		failed, err := m.Exclude(t.Context(), lease.Archive, m.Nearby(t.Context(), lease.Archive))
		require.NoError(t, err)
		require.Empty(t, failed)
		kept, repeats, err := m.Resolve(t.Context())
		require.NoError(t, err)
		require.Equal(t, []int{len(seen) - 2, 20_000 - kept}, []int{kept, repeats})

		var change rewrite.Change
		require.NoError(t, m.Stage(t.Context(), lease, format, func(file rewrite.Staged, _ int) error {
			change.Add = append(change.Add, file)
			return nil
		}))
		require.NoError(t, lease.Commit(t.Context(), change))
		require.Len(t, change.Add, 3)
		require.Equal(t, slices.Concat(want[0], []string{"7", "12000"}, want[1], want[2]), rewritetest.IDs(t, store))
	}
}
