package privacy

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// This follows docs/privacy.md. Only the second node's backlog says whose the tablet is.
func TestSeveralNodesEraseFromTheArchiveThatTheyShare(t *testing.T) {
	t.Parallel()
	lake, list := t.TempDir(), filepath.Join(t.TempDir(), "list.json")
	start := func(rollAge string) *testbed.Hotpath {
		return testbed.StartHotpath(t, fmt.Sprintf(`ingest: {sinks: [{name: lake, url: %q, roll_age: %s}]}`, "file://"+lake, rollAge))
	}
	nodes := []*testbed.Hotpath{start("1s"), start("1h"), start("1h")}
	nodes[0].Send(page("a1", ann, "ann-laptop"), page("a2", "", "ann-tablet"), page("bob-1", "bob", ""))
	nodes[1].Send(page("a3", ann, "ann-tablet"), page("a4", "", "ann-laptop"), page("bob-2", "bob", ""))
	nodes[2].Send(page("a5", "", "ann-laptop"), page("a6", "", "ann-tablet"), page("bob-3", "bob", ""))
	awaitSinks(t, nodes[0])
	require.Zero(t, nodes[2].Stop())

	round := func(run func(*testbed.Hotpath)) {
		for _, node := range nodes {
			node.CLI("erase", "--load", list).Output(t)
			run(node)
			node.CLI("erase", "--export", list).Output(t)
		}
	}
	nodes[0].CLI("erase", "--export", list).Output(t)
	var devices []int64
	for range 2 {
		round(func(node *testbed.Hotpath) {
			devices = append(devices, erase(t, node, "--user", ann).Get("devices").Int())
		})
	}
	assert.Equal(t, []int64{1, 2, 2, 2, 2, 2}, devices)

	nodes[2].Start()
	for _, node := range nodes {
		node.Send(page("a7", ann, ""), page("a8", "", "ann-laptop"), page("a9", "", "ann-tablet"))
	}
	round(func(node *testbed.Hotpath) { node.CLI("erase", "--lift", "--user", ann).Output(t) })
	for i, node := range nodes {
		node.Send(page(fmt.Sprint("back-", i+1), "", "ann-tablet"))
		node.CLI("replay", "--sink", "lake", "--since", "1h").Output(t)
		require.Zero(t, node.Stop())
		node.CLI("drain").Output(t)
	}
	assert.Equal(t, []string{"back-1", "back-2", "back-3", "bob-1", "bob-2", "bob-3"}, sortedIDs(testbed.ArchiveLines(t, lake)))
}
