package privacy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func erasedIDs(t *testing.T, h *testbed.Hotpath) int64 {
	return gjson.Get(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/erased", "").Body, "ids").Int()
}

func TestOneErasureBindsAllWhoShareTheArchive(t *testing.T) {
	t.Parallel()
	lake := t.TempDir()
	node := func(rollAge string) *testbed.Hotpath {
		return testbed.NewHotpath(t, fmt.Sprintf(`ingest: {sinks: [{name: lake, url: %q, roll_age: %s}]}`, "file://"+lake, rollAge))
	}
	first, lingering, killed := node("100ms").Start(), node("1h").Start(), node("1h").Start()
	lingering.Send(page("a1", ann, "ann-laptop"), page("bob-1", "bob", ""))
	require.Zero(t, lingering.Stop())
	lingering.Start().Send(page("a2", "", "ann-laptop"), page("bob-2", "bob", ""))
	killed.Send(page("a3", ann, ""), page("bob-3", "bob", ""))
	killed.Kill()
	assert.Len(t, erase(t, first, "--user", ann).Get(`places.#(name="lake").other_writers`).Array(), 1)

	require.Zero(t, lingering.Stop())
	killed.CLI("drain").Output(t)
	history := testbed.WriteFile(t, t.TempDir(), "old.jsonl", `{"type":"page","anonymousId":"ann-laptop","timestamp":"2024-01-01T00:00:00Z"}`)
	assert.Contains(t, node("1h").CLI("import", "--sink", "lake", history).Output(t), "left out as erased: 1")
	fresh := node("1h").Start()
	fresh.WaitFor("its first look", func() bool { return erasedIDs(t, fresh) == 2 })

	// A node whose list has more writes it again.
	require.NoError(t, os.Remove(filepath.Join(lake, ".rewrite", "erased.list")))
	lingering.Start().WaitFor("the list", func() bool {
		_, err := os.Stat(filepath.Join(lake, ".rewrite", "erased.list"))
		return err == nil
	})

	assert.Contains(t, node("1h").CLI("erase", "--lift", "--user", ann).Output(t), "lifted 1")
	fresh.WaitFor("the lift", func() bool { return erasedIDs(t, fresh) == 0 })
	fresh.Send(page("back", "", "ann-laptop"))
	lingering.CLI("replay", "--sink", "lake", "--since", "1h").Output(t)
	for _, h := range []*testbed.Hotpath{fresh, lingering} {
		require.Zero(t, h.Stop())
		h.CLI("drain").Output(t)
	}
	assert.Equal(t, []string{"back", "bob-1", "bob-2", "bob-3"}, sortedIDs(testbed.ArchiveLines(t, lake)))
}
