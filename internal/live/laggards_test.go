package live_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/live"
)

func tenKB(n int) string { return fmt.Sprintf(`"%d%s"`, n, strings.Repeat("x", 10_000)) }

func roomForThree(c *live.Config) { c.Documents[0].MaxOldSize = 105_000 }

func TestTheViewersFurthestBehindAreDroppedToKeepOldVersionsWithinTheLimit(t *testing.T) {
	run(t, tenKB(0), roomForThree, func(t *testing.T, f *fixture) {
		quick := f.watch("")
		var slow []*viewer
		for n := 1; n <= 10; n++ {
			assert.Len(t, quick.take(), 1)
			for range 2 { // Viewers of one version share its memory.
				v := f.watch("")
				v.Next()
				slow = append(slow, v)
			}
			f.put(tenKB(n))
			for i, v := range slow {
				cuts := 0
				if i/2 < n-3 {
					cuts = 1
				}
				assert.EqualValues(t, cuts, v.cuts.Load(), "a viewer of version %d, at version %d", i/2, n)
			}
		}
		assert.Zero(t, quick.cuts.Load())
		assert.EqualValues(t, 2*(10-3), f.metric("hotpath_live_viewers_dropped_total"))
	})
}

func TestASlowViewerIsKeptForAsLongAsThereIsRoom(t *testing.T) {
	run(t, tenKB(0), roomForThree, func(t *testing.T, f *fixture) {
		slow := f.watch("")
		sent := weak.Make(&slow.Next()[0])
		for n := 1; n <= 20; n++ {
			f.put(tenKB(n))
		}
		assert.Zero(t, slow.cuts.Load())
		assert.Equal(t, []string{"snapshot " + tenKB(20)}, slow.take())
		runtime.GC()
		assert.Nil(t, sent.Value(), "a viewer that has caught up keeps nothing")
	})
}
