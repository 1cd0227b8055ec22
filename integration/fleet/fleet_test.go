//go:build integration

// Package fleet runs edges and loaders around a real Kafka, with Postgres and MinIO as the sinks.
package fleet

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

const partitions = 6

const edgeSettings = `
ingest:
  ack: sinks
  ack_timeout: 1s
  sources: [{name: web, write_key: test-key}]
  sinks: [{name: log, url: %q}]`

const loaderSettings = `
ingest:
  inputs: [{name: edge, url: %q, session_timeout: 3s}]
  sinks:
    - {name: warehouse, url: %q}
    - {name: lake, url: "s3://lake/events", endpoint: %q, roll_age: 1s}`

// erasedUser is one of the traffic's, whose events have ids that start with erasedIDs.
const erasedUser, erasedIDs = "user-0", "0-"

type fleet struct {
	*testing.T
	broker         *testbed.Kafka
	topic          testbed.Topic
	warehouse      *testbed.Database
	lake           *testbed.MinIO
	edges, loaders []*testbed.Hotpath
}

func startFleet(t *testing.T) *fleet {
	f := &fleet{T: t, broker: testbed.NewKafka(t, "", "-XX:TieredStopAtLevel=1").Start()}
	f.topic = testbed.CreateTopic(t, f.broker.Address, "events", partitions, nil)
	f.warehouse, f.lake = testbed.StartPostgres(t).NewDatabase(t), testbed.StartMinIO(t, "lake")

	var nodes []*testbed.Hotpath
	var peers []string
	for range 5 {
		h := testbed.NewHotpath(t, "")
		nodes, peers = append(nodes, h), append(peers, h.AdminURL)
	}
	f.edges, f.loaders = nodes[:3], nodes[3:]
	common := fmt.Sprintf("admin_token: a-token-for-the-test\npeers: [%s]", strings.Join(peers, ", "))
	for _, h := range f.edges {
		h.Configure(common + fmt.Sprintf(edgeSettings, f.topic.URL()))
		h.Start()
	}
	for _, h := range f.loaders {
		h.Configure(common + fmt.Sprintf(loaderSettings, f.topic.URL(), f.warehouse.URL, f.lake.URL))
		h.Start()
	}
	return f
}

// replace kills a node, and starts it again without its disk.
func (f *fleet) replace(h *testbed.Hotpath) {
	h.Kill()
	require.NoError(f, os.RemoveAll(filepath.Join(h.Command.Dir, "data")))
	h.Start()
}

// awaitLoading returns once every loader has its share of the partitions, and the group has moved on.
func (f *fleet) awaitLoading() {
	f.Helper()
	for _, h := range f.loaders {
		h.WaitFor("a loader to have its partitions", func() bool {
			input := gjson.Get(testbed.Do(f, http.MethodGet, h.AdminURL+"/api/inputs", "", "Authorization", "Bearer a-token-for-the-test").Body, "0")
			return input.Get("state").Str == "reading" && input.Get("partitions.#").Int() == int64(partitions/len(f.loaders))
		})
	}
	before := f.topic.Committed("hotpath")
	testbed.WaitFor(f, "a commit", func() bool { return f.topic.Committed("hotpath") > before })
}

func (f *fleet) archived() (lines []string) {
	for _, object := range f.lake.Objects("events/dt=") {
		lines = append(lines, testbed.GzipLines(f, object)...)
	}
	return lines
}

// requireSame compares lists that are too long to print.
func (f *fleet) requireSame(place string, want, got []string) {
	f.Helper()
	counts := map[string]int{}
	for _, id := range got {
		counts[id]++
	}
	for _, id := range want {
		counts[id]--
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	require.Zero(f, len(counts), "%s has too many or too few of these: %.500s", place, fmt.Sprint(counts))
}

func TestEveryAcknowledgedEventIsInPostgresOnce(t *testing.T) {
	f := startFleet(t)
	traffic := testbed.StartTraffic(t, testbed.StartHAProxy(t, f.edges...))
	f.awaitLoading()

	for _, edge := range f.edges {
		f.replace(edge)
		traffic.WaitForMore(300)
	}
	f.loaders[0].Kill()
	traffic.WaitForMore(300)
	f.loaders[0].Start()
	f.awaitLoading()

	f.broker.Kill()
	f.replace(f.edges[0]) // with events that it could not acknowledge
	f.broker.Start()
	traffic.WaitForMore(300)
	f.awaitLoading()

	require.NotEqual(t, "0", f.warehouse.Text("SELECT count(*) FROM web.tracks WHERE user_id = '"+erasedUser+"'"))
	f.loaders[0].CLI("erase", "--user", erasedUser).Output(t)
	// Neither of these knows of the erasure any more, and the user goes on sending.
	f.replace(f.edges[1])
	f.replace(f.loaders[1])
	f.awaitLoading()

	acked := slices.DeleteFunc(slices.Clone(traffic.Stop()), func(id string) bool { return strings.HasPrefix(id, erasedIDs) })
	testbed.WaitFor(t, "the topic to be loaded", func() bool { return f.topic.Committed("hotpath") == f.topic.Count() })
	t.Logf("%d events were acknowledged and not erased, and the topic has %d records", len(acked), f.topic.Count())

	// A client's last batch may have been stored without its hearing of it.
	isAcked := map[string]bool{}
	for _, id := range acked {
		isAcked[id] = true
	}
	unacked := func(id string) bool { return !isAcked[id] && !strings.HasPrefix(id, erasedIDs) }
	for _, table := range []string{"tracks", "signed_up"} {
		f.requireSame(table, acked, slices.DeleteFunc(slices.Concat(f.warehouse.Query("SELECT id FROM web."+table)...), unacked))
	}
	inLake := slices.DeleteFunc(testbed.MessageIDs(f.archived()), unacked)
	distinct := slices.Compact(slices.Sorted(slices.Values(inLake)))
	f.requireSame("the archive", acked, distinct)
	t.Logf("the archive has %d repeats", len(inLake)-len(distinct))

	assert.Regexp(t, fmt.Sprintf(`\nedge +reading +%d +0 +0 `, partitions), f.edges[2].CLI("status").Output(t))
}
