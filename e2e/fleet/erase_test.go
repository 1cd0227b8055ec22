package fleet

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func page(id, user, device string) string {
	return fmt.Sprintf(`{"type":"page","messageId":%q,"userId":%q,"anonymousId":%q}`, id, user, device)
}

// receiptOf passes over what the command says on its standard error.
func receiptOf(output string) gjson.Result { return gjson.Parse(output[strings.Index(output, "{"):]) }

func TestOneErasureClearsEveryNode(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	settings := func(more string) string {
		return fmt.Sprintf(`ingest: {sinks: [{name: archive, url: "file://data/events", roll_age: 100ms}, {name: lake, url: %q, roll_age: 100ms}%s]}`, "file://"+shared, more)
	}
	// Only the second node has this sink, its key, and the link to Ann's laptop.
	hashed := `, {name: hashed, url: "file://hashed", roll_age: 100ms, privacy: {hash: [$.userId, $.anonymousId], hash_key: 0123456789abcdef0123456789abcdef}}`
	nodes, _ := startFleet(t, settings(""), settings(hashed))
	a, b := nodes[0], nodes[1]
	a.Send(page("a1", "", "laptop"), page("bob-1", "bob", ""))
	b.Send(page("a2", "ann", "laptop"), page("bob-2", "bob", ""), `{"type":"track","userId":"ann"}`)
	inHashed := func() []string { return testbed.ArchiveLines(t, filepath.Join(b.Command.Dir, "hashed")) }
	a.WaitFor("the archives", func() bool {
		return len(a.Archived())+len(b.Archived())+len(testbed.ArchiveLines(t, shared))+len(inHashed()) == 10
	})
	at := func(r gjson.Result, h *testbed.Hotpath, place string) int64 {
		return r.Get(fmt.Sprintf(`places.#(node=%q)#|#(%s).events`, nameOf(h), place)).Int()
	}

	dry := receiptOf(a.CLI("erase", "--user", "ann", "--dry-run", "--json").Output(t))
	assert.EqualValues(t, 1, at(dry, b, `name="hashed"`))
	assert.Len(t, inHashed(), 2)

	output := a.CLI("erase", "--user", "ann", "--json").Output(t)
	r := receiptOf(output)
	assert.True(t, r.Get("complete").Bool())
	assert.Len(t, r.Get("nodes").Array(), 2)
	assert.EqualValues(t, 1, at(r, a, `name="archive"`))
	assert.EqualValues(t, 1, at(r, b, `kind="rejected"`))
	assert.NotRegexp(t, `other_writers|"ann"|laptop`, output)
	assert.Equal(t, []string{"bob-1"}, sortedIDs(a.Archived()))
	assert.Equal(t, []string{"bob-2"}, sortedIDs(b.Archived()))
	assert.Equal(t, []string{"bob-2"}, sortedIDs(inHashed()))
	assert.Equal(t, []string{"bob-1", "bob-2"}, sortedIDs(testbed.ArchiveLines(t, shared)))
	files, _ := filepath.Glob(filepath.Join(b.Command.Dir, "data", "rejected", "*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NotContains(t, string(text), "ann")
	}
}

func TestPeersThatShareNoSinkShareTheList(t *testing.T) {
	t.Parallel()
	nodes, _ := startFleet(t, "", "")
	a, b := nodes[0], nodes[1]
	erased := func(h *testbed.Hotpath) int64 {
		return gjson.Get(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/erased", "", token...).Body, "ids").Int()
	}
	b.CLI("erase", "--local", "--user", "ann").Output(t)
	assert.Zero(t, erased(a))
	a.CLI("erase", "--user", "bob").Output(t)
	assert.EqualValues(t, 2, erased(b))
	assert.Contains(t, a.CLI("erase", "--lift", "--user", "ann").Output(t), "lifted 1")

	b.Send(page("back", "ann", ""), page("dropped", "bob", ""))
	require.Zero(t, b.Stop())
	assert.Equal(t, []string{"back"}, sortedIDs(b.Archived()))
}

func TestAPeersFailureIsTheReceipts(t *testing.T) {
	t.Parallel()
	const hashing = `ingest: {privacy: {hash: [$.userId], hash_key: 0123456789abcdef0123456789abcdef}}`
	nodes, _ := startFleet(t, "", hashing)
	a, b := nodes[0], nodes[1]
	assert.Contains(t, fails(t, a, "erase", "--user", "ann"), "node "+nameOf(b)+": it hashes ids under a hash_key")
	testbed.WriteFile(t, a.Command.Dir, "data/events/dt=2026-03-01/hour=09/damaged.jsonl.gz", "not gzip")
	assert.Contains(t, fails(t, b, "erase", "--user", "ann"), "sink archive on "+nameOf(a)+": dt=2026-03-01/hour=09/damaged")
}

func TestASinkThatNodesShareIsOneNodesToErase(t *testing.T) {
	t.Parallel()
	hook := func(name string) string {
		return fmt.Sprintf(`{name: %s, url: "http://127.0.0.1:1/%[1]s", filter: {events: [none]}}`, name)
	}
	edge, loader := "ingest: {sinks: ["+hook("everywhere")+"]}", "ingest: {sinks: ["+hook("everywhere")+", "+hook("loaded")+"]}"
	nodes, _ := startFleet(t, edge, loader, loader)
	r := receiptOf(nodes[0].CLI("erase", "--user", "ann", "--json").Output(t))
	assert.JSONEq(t, fmt.Sprintf(`[["everywhere",%q],["loaded",%q]]`, nameOf(nodes[0]), nameOf(nodes[1])), r.Get(`places.#(kind="sink")#.[name,node]`).Raw)
}

func TestANodeByItselfErasesForNoOther(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	assert.Equal(t, http.StatusForbidden, testbed.Do(t, http.MethodPost, h.AdminURL+"/api/erased/task", `{"clear":{"users":["ann"]}}`).Status)
}
