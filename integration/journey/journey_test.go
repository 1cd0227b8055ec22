//go:build integration && unix

// Package journey follows docs/leaving-segment.md from top to bottom, with the page's own settings,
// commands and queries.
package journey

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

const dotEnv = "DB_PASSWORD=choose-one\nWEB_KEY=" + oldKey + "\n"

func TestATeamLeavesSegment(t *testing.T) {
	m := newTeam(t)
	m.sendToBoth()
	m.compare()
	m.takeOverTheWarehouse()
	m.importHistory()
	m.erase()
	m.turnSegmentOff()
	m.rotateTheKey()
	m.upgrade()
}

func (m *team) sendToBoth() {
	const step = "1. Send to both"
	m.db.Query(m.guide.blocks(step, "sql")[0])
	testbed.WriteFile(m, m.hotpath.Command.Dir, ".env", dotEnv)
	m.settings = testbed.WriteCert(m, m.TempDir()).Settings() + m.guide.blocks(step, "yaml")[0]
	m.hotpath.Configure(m.settings)
	assert.NotContains(m, m.run(step), "warning")
	m.hotpath.Start()

	m.visit(`await analytics.identify('u123', {email: 'u123@example.com'});
	  await analytics.track('Order Completed', {revenue: 19.99});`)
	require.Equal(m, http.StatusOK, m.order(oldKey, "ann", "both"))
	m.hotpath.WaitFor("Segment to get a page, an identify and two orders", func() bool { return len(m.segment.Lines()) >= 4 })
	m.awaitDelivery()
	require.ElementsMatch(m, testbed.MessageIDs(m.archived()), testbed.MessageIDs(m.segment.Lines()))
	assert.Equal(m, "u123|u123@example.com", m.db.Text("SELECT id, email FROM web_hotpath.users"))
}

func (m *team) compare() {
	differences := m.guide.blocks("2. Compare", "sql")[0]
	assert.Contains(m, m.db.Text(differences), "|order_completed|0|", "Segment has not synced yet")
	m.syncSegment()
	assert.Empty(m, m.db.Text(differences))
}

func (m *team) takeOverTheWarehouse() {
	const step = "3. Take over the warehouse"
	require.Equal(m, http.StatusOK, m.order(oldKey, "ann", "after-the-last-sync"))
	m.awaitDelivery()

	m.edit(` +schemas: .*\n`, "")
	m.run(step)
	m.hotpath.WaitFor("the replay to end", func() bool { return !strings.Contains(m.hotpath.CLI("status").Output(m), "replay") })
	m.db.Query(m.guide.blocks(step, "sql")[0])
	m.requireOrders("ann|3|102", "u123|1|19.99")
}

func (m *team) importHistory() {
	for range 2 {
		m.run("4. Import history")
		m.requireOrders("ann|3|102", "u123|2|27.49")
		require.Len(m, m.archived(), 8)
	}
}

// requireOrders checks the answer to the guide's query.
func (m *team) requireOrders(rows ...string) {
	m.Helper()
	require.Equal(m, strings.Join(rows, "\n"), m.db.Text(m.guide.blocks("5. Query", "sql")[0]))
}

func (m *team) erase() {
	require.Equal(m, "2", m.db.Text("SELECT count(*) FROM web.pages"))
	receipt := m.run("6. Erase a user")
	assert.Contains(m, receipt, "segment-web")

	// Neither a new event nor the old logs bring the user back.
	require.Equal(m, http.StatusOK, m.order(oldKey, "u123", "too-late"))
	m.run("4. Import history")
	m.awaitDelivery()
	m.requireOrders("ann|3|102")
	assert.Empty(m, m.db.Text("SELECT id FROM web.pages UNION SELECT id FROM web.identifies UNION SELECT id FROM web.users"))
	assert.ElementsMatch(m, []string{"2022-ann", "both", "after-the-last-sync"}, testbed.MessageIDs(m.archived()))
	assert.NotContains(m, testbed.MessageIDs(m.segment.Lines()), "too-late")
}

func (m *team) turnSegmentOff() {
	m.edit(`(?s) +- name: segment-web.*`, "")
	m.run("7. Turn Segment off")
	require.Equal(m, http.StatusOK, m.order(oldKey, "ann", "only-ours"))
	m.awaitDelivery()
	assert.NotContains(m, testbed.MessageIDs(m.segment.Lines()), "only-ours")
}

func (m *team) rotateTheKey() {
	const step = "8. Rotate a key"
	require.Equal(m, http.StatusUnauthorized, m.order(newKey, "ann", "too-early"))
	testbed.WriteFile(m, m.hotpath.Command.Dir, ".env", dotEnv+"NEW_WEB_KEY="+newKey+"\n")
	m.edit(`  sources:\n.*\n`, strings.TrimPrefix(m.guide.blocks(step, "yaml")[0], "ingest:\n"))
	m.run(step)
	require.Equal(m, http.StatusOK, m.order(oldKey, "ann", "old-key"))
	require.Equal(m, http.StatusOK, m.order(newKey, "ann", "new-key"))

	m.edit(`"\$\{WEB_KEY\}", `, "")
	m.run(step)
	require.Equal(m, http.StatusUnauthorized, m.order(oldKey, "ann", "revoked"))
}

func (m *team) upgrade() {
	require.Equal(m, http.StatusOK, m.order(newKey, "ann", "before-upgrade"))
	require.Empty(m, m.hotpath.Upgrade())
	require.Zero(m, m.hotpath.Wait())
	require.Equal(m, http.StatusOK, m.order(newKey, "ann", "after-upgrade"))
	require.Equal(m, http.StatusOK, m.order(newKey, "u123", "still-erased"))
	m.awaitDelivery()
	m.hotpath.StopServing()

	want := []string{"2022-ann", "both", "after-the-last-sync", "only-ours", "old-key", "new-key", "before-upgrade", "after-upgrade"}
	assert.ElementsMatch(m, want, testbed.MessageIDs(m.archived()))
	assert.ElementsMatch(m, want, slices.Concat(m.db.Query("SELECT id FROM web.tracks")...))
	m.requireOrders("ann|8|107")
}
