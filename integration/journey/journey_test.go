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

func TestATeamLeavesSegment(t *testing.T) {
	m := newTeam(t)
	m.sendToBoth()
	m.changeTheClients()
	m.compare()
	m.takeOverTheWarehouse()
	m.importHistory()
	m.addAPlan()
	m.moveADestination()
	m.queryAFunnel()
	m.answerAnAccessRequest()
	m.erase()
	m.rotateTheKey()
	m.turnSegmentOff()
	m.upgradeAndStop()
}

const (
	// visitorsEvents is how many u123 sends from the browser.
	visitorsEvents = 8
	theSource      = `    - \{name: web, .*\n`
)

func (m *team) sendToBoth() {
	const step = "1. Send to both"
	m.psql(m.guide.blocks(step, "sql")[0])
	m.addToEnv("DB_PASSWORD=choose-one", "ADMIN_TOKEN="+adminToken, "WEB_KEY="+oldKey)
	m.edit("^$", m.guide.blocks(step, "yaml")[0])
	assert.NotContains(m, m.run(step), "warning")
	for _, node := range m.nodes {
		node.Start()
	}
	testbed.ServeHAProxy(m, m.proxy, m.guide.blocks(step, "haproxy")[0], m.nodes...)
}

func (m *team) changeTheClients() {
	assert.Empty(m, m.visit(false, `await analytics.identify('refuser'); await analytics.track('Product Viewed');`))
	assert.Contains(m, m.visit(true, `
	  await analytics.track('Product Viewed');
	  await analytics.screen('Basket');
	  await analytics.alias('u123', analytics.user().anonymousId());
	  await analytics.identify('u123', {email: 'u123@example.com'});
	  await analytics.group('acme');
	  await analytics.track('Checkout Started');
	  await analytics.track('Order Completed', {revenue: 19.99});`), "ajs_user_id")
	m.order(http.StatusOK, oldKey, "ann", "both")
	require.Equal(m, http.StatusOK, m.track(oldKey, "ann", "viewed", `"event":"Product Viewed"`))

	testbed.WaitFor(m, "Segment to get every event", func() bool { return len(m.segment.Lines()) >= visitorsEvents+3 })
	m.awaitDelivery()
	require.Len(m, m.archived(), visitorsEvents+3)
	require.ElementsMatch(m, testbed.MessageIDs(m.archived()), testbed.MessageIDs(m.segment.Lines()))
	assert.Equal(m, "u123|u123@example.com", m.db.Text("SELECT id, email FROM web_hotpath.users"))
	for _, node := range m.nodes {
		require.NotZero(m, m.ask(node, "/api/ingest").Get("stored_events").Int(), "the proxy uses both nodes")
	}
}

func (m *team) compare() {
	differences := m.guide.blocks("3. Compare", "sql")[0]
	beforeTheSync := m.psql(differences)
	for _, table := range []string{"tracks", "order_completed", "pages", "screens", "identifies", "groups", "aliases"} {
		assert.Contains(m, beforeTheSync, "|"+table+"|0|")
	}
	m.segment.sync()
	assert.Empty(m, m.psql(differences))
}

func (m *team) takeOverTheWarehouse() {
	const step = "4. Take over the warehouse"
	m.order(http.StatusOK, oldKey, "ann", "after-the-last-sync")
	m.awaitDelivery()

	m.edit(` +schemas: .*\n`, "")
	assert.Equal(m, 1, strings.Count(m.run(step), "still has the old ingest.sinks"), "the first reload names the other node")
	m.awaitDelivery()
	m.psql(m.guide.blocks(step, "sql")[0])
	m.requireOrders("ann|5|104", "u123|1|19.99")
}

func (m *team) requireOrders(rows ...string) {
	m.Helper()
	require.Equal(m, strings.Join(rows, "\n"), m.db.Text("SELECT user_id, count(*), sum(revenue) FROM web.order_completed GROUP BY 1 ORDER BY 1"))
}

func (m *team) importHistory() {
	before := len(m.archived())
	for range 2 {
		m.run("5. Import history")
		m.requireOrders("ann|5|104", "u123|2|27.49")
		require.Len(m, m.archived(), before+3)
	}
}

func (m *team) addAPlan() {
	const step = "6. Add a tracking plan"
	m.run(step)
	plan := m.read("plan.yaml")
	for _, name := range []string{"Product Viewed", "Checkout Started", "Order Completed"} {
		require.Contains(m, plan, name)
	}
	m.write("plan.yaml", plan)
	m.edit(theSource, m.guide.entry(step))
	m.reload()

	// The plan has never seen a withdrawal of consent, which must get through all the same.
	const withdrawal = `"event":"Segment Consent Preference Updated","context":{"consent":{"categoryPreferences":{"Analytics":false}}}`
	require.Equal(m, http.StatusOK, m.track(oldKey, "ann", "withdrawn", withdrawal))
	for _, user := range []string{"u123", "ann"} {
		require.Equal(m, http.StatusOK, m.track(oldKey, user, "unplanned-"+user, `"event":"order_completed"`))
	}
	testbed.WaitFor(m, "Segment to hear of the withdrawal", func() bool { return m.segment.has("withdrawn") })
}

func (m *team) moveADestination() {
	const step = "7. Move the destinations"
	m.addToEnv("AMP_KEY=amplitudes-key", "AMP_SECRET=amplitudes-secret")
	m.edit("  sinks:\n", "  sinks:\n"+m.guide.entry(step))
	m.run(step)
	m.order(http.StatusOK, oldKey, "ann", "moved")
	m.awaitDelivery()
	assert.Contains(m, m.sentToAmplitude(), "moved-1")
	assert.Contains(m, m.sentToAmplitude(), "moved-2")
}

// queryAFunnel finds u123, who viewed a product before logging in, and ann, who never started a checkout.
func (m *team) queryAFunnel() {
	m.run("8. Query a funnel")
	assert.Equal(m, "2|1|1", m.psql(readGuide(m.T, "docs/warehouse.md").blocks("Queries", "sql")[0]))
}

func (m *team) answerAnAccessRequest() {
	assert.Empty(m, m.run("9. Answer an access request"))
	theirs := slices.DeleteFunc(m.archived(), func(line string) bool { return strings.Contains(line, `"userId":"ann"`) })
	require.Len(m, theirs, visitorsEvents+2)
	assert.ElementsMatch(m, testbed.MessageIDs(theirs), testbed.MessageIDs(slices.Collect(strings.Lines(m.read("u123.jsonl")))))
}

func (m *team) erase() {
	receipt := m.run("10. Erase a user")
	assert.Regexp(m, "segment-web .*not reached", receipt)
	assert.Regexp(m, "amplitude .*requested", receipt)
	assert.Contains(m, m.sentToAmplitude(), `"user_ids":["u123"]`)

	// Neither new events nor the old logs bring the user back.
	m.order(http.StatusOK, oldKey, "u123", "too-late")
	m.run("5. Import history")
	m.awaitDelivery()
	m.requireOrders("ann|7|106")
	assert.Equal(m, "ann", m.db.Text("SELECT DISTINCT user_id FROM events UNION SELECT id FROM web.users"))
	assert.False(m, m.segment.has("too-late-1") || m.segment.has("too-late-2"))
}

func (m *team) rotateTheKey() {
	const step = "11. Rotate a key"
	m.order(http.StatusUnauthorized, newKey, "ann", "too-early")
	m.addToEnv("NEW_WEB_KEY=" + newKey)
	keys := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(m.guide.entry(step)), "- {name: web, "), "}")
	m.edit(`write_key: "\$\{WEB_KEY\}"`, keys)
	m.run(step)
	m.order(http.StatusOK, oldKey, "ann", "old-key")
	m.order(http.StatusOK, newKey, "ann", "new-key")

	m.edit(`"\$\{WEB_KEY\}", `, "")
	m.reload()
	m.order(http.StatusUnauthorized, oldKey, "ann", "revoked")
	m.awaitDelivery()
	assert.True(m, m.segment.has("new-key-1") && m.segment.has("new-key-2"))
}

func (m *team) turnSegmentOff() {
	m.edit(`(?s) +- name: segment-web.*`, "")
	m.reload()
	m.order(http.StatusOK, newKey, "ann", "only-ours")
	m.awaitDelivery()
	assert.False(m, m.segment.has("only-ours-1") || m.segment.has("only-ours-2"))
}

func (m *team) upgradeAndStop() {
	require.Empty(m, m.nodes[0].Upgrade())
	require.Zero(m, m.nodes[0].Wait())
	m.order(http.StatusOK, newKey, "ann", "upgraded")
	m.order(http.StatusOK, newKey, "u123", "still-erased")
	m.awaitDelivery()
	for _, node := range m.nodes {
		node.StopServing()
	}

	want := []string{"2022-ann", "viewed", "withdrawn"}
	for _, id := range []string{"both", "after-the-last-sync", "moved", "old-key", "new-key", "only-ours", "upgraded"} {
		want = append(want, id+"-1", id+"-2")
	}
	assert.ElementsMatch(m, want, testbed.MessageIDs(m.archived()))
	assert.ElementsMatch(m, want, slices.Concat(m.db.Query("SELECT id FROM web.tracks")...))
	assert.Equal(m, []string{"unplanned-ann"}, testbed.MessageIDs(m.blocked()))
	m.requireOrders("ann|15|114")
}
