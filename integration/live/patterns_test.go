//go:build integration

package live_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

// watchRaces streams race-0 and those after it, and checks that each has its own number.
func watchRaces(t *testing.T, h *testbed.Hotpath, count int) *livetest.Viewer {
	query := url.Values{}
	var want, got []string
	for id := range count {
		query.Add("name", fmt.Sprint("race-", id))
		want = append(want, fmt.Sprintf(`{"name":"race-%d","document":{"n":%[1]d}}`, id))
	}
	viewer := livetest.Watch(t, http.DefaultClient, h.URL+"/v1/live-events?"+query.Encode())
	for range count {
		got = append(got, viewer.NextVersion())
	}
	require.ElementsMatch(t, want, got)
	return viewer
}

func poll(t *testing.T, h *testbed.Hotpath, name string) testbed.Response {
	return testbed.Do(t, http.MethodGet, h.URL+"/v1/live/"+name, "")
}

func TestAllDocumentsOnOneRedisShareAConnectionAndBatchTheirReads(t *testing.T) {
	t.Parallel()
	server, client, _ := startRedis(t)
	for id := range 435 {
		require.NoError(t, client.Set(t.Context(), fmt.Sprint("{2028}:race:", id), fmt.Sprintf(`{"n":%d}`, id), 0).Err())
	}
	require.NoError(t, client.HSet(t.Context(), "{2028}:race:hash", "a", "b").Err())
	require.NoError(t, client.RPush(t.Context(), "{2028}:race:list", 1).Err())
	h := testbed.StartHotpath(t, fmt.Sprintf(`live: {documents: [
  {name: "race-{id}", url: "%[1]s/3", key: "{2028}:race:{id}", every: 200ms}, {name: first, url: "%[1]s/3", key: "{2028}:race:1"}]}`, server.URL()))
	stat := func(name string) float64 {
		value, err := strconv.ParseFloat(client.InfoMap(t.Context(), "stats").Item("Stats", name), 64)
		require.NoError(t, err)
		return value
	}

	watchRaces(t, h, 435)
	assert.Equal(t, `{"a":"b"}`, poll(t, h, "race-hash").Body)
	assert.Equal(t, http.StatusServiceUnavailable, poll(t, h, "race-list").Status)
	assert.Equal(t, http.StatusNotFound, poll(t, h, "race-435").Status)
	assert.Len(t, strings.Split(strings.TrimSpace(client.ClientList(t.Context()).Val()), "\n"), 2, "ours and Hotpath's")

	h.WaitFor("a few rounds", func() bool { return h.Metric("hotpath_live_reads_total") > 5*435 })
	commands, socketReads := stat("total_commands_processed"), stat("total_reads_processed")
	assert.Less(t, socketReads-435, (commands-435)/2, "besides our own 435")
	assert.Less(t, strings.Count(testbed.Do(t, http.MethodGet, h.AdminURL+"/metrics", "").Body, "\nhotpath_live_"), 70)
}

func TestAMessageOnTheChannelReachesEveryNodeAlsoAfterRedisRestarts(t *testing.T) {
	t.Parallel()
	server, client, _ := startRedis(t)
	store := func(n int) {
		require.NoError(t, client.Set(t.Context(), "race:0", fmt.Sprintf(`{"n":%d}`, n), 0).Err())
	}
	store(0)
	settings := fmt.Sprintf(`live: {documents: [{name: "race-{id}", url: "%s/3", key: "race:{id}", channel: races, every: 1h}]}`, server.URL())
	nodes := []*testbed.Hotpath{testbed.StartHotpath(t, settings), testbed.StartHotpath(t, settings)}
	viewers := []*livetest.Viewer{watchRaces(t, nodes[0], 1), watchRaces(t, nodes[1], 1)}
	awaitChannel := func(down float64) {
		for _, h := range nodes {
			h.WaitFor("the channel", func() bool { return h.Metric("hotpath_live_channel_down") == down })
		}
	}
	announce := func(n int) {
		awaitChannel(0)
		store(n)
		require.EqualValues(t, 2, client.Publish(t.Context(), "races", "race-0").Val())
		for _, viewer := range viewers {
			assert.Equal(t, fmt.Sprintf(`{"name":"race-0","document":{"n":%d}}`, n), viewer.NextVersion())
		}
	}

	announce(1)
	server.Kill()
	awaitChannel(1)
	server.Start()
	announce(2)

	nodes[0].CLI("check", "--connect").Output(t)
	require.NoError(t, client.Do(t.Context(), "acl", "setuser", "default", "resetchannels").Err())
	status, output := nodes[0].CLI("check", "--connect").Run(t)
	assert.NotZero(t, status)
	assert.Contains(t, output, "NOPERM")
}

func TestAPatternInMongoDBIsReadInBatches(t *testing.T) {
	t.Parallel()
	uri := "mongodb://" + testbed.StartMongo(t).Address + "/election"
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Disconnect(t.Context()) })
	var races []bson.M
	for id := range 250 {
		races = append(races, bson.M{"_id": id, "n": id, "state": "OH", "hidden": true})
	}
	_, err = client.Database("election").Collection("races").InsertMany(t.Context(), races)
	require.NoError(t, err)
	h := testbed.StartHotpath(t, fmt.Sprintf(`live: {documents: [
  {name: "race-{id}", %[1]s, find_one: '{"_id": {"$numberInt": "{id}"}}', projection: '{"_id": 0, "n": 1}', timeout: 30s},
  {name: "last-{state}", %[1]s, find_one: '{"state": "{state}"}', sort: '{"n": -1}', projection: '{"hidden": 0, "_id": 0, "state": 0}'},
  {name: "state-{state}", %[1]s, find: '{"state": "{state}"}', projection: '{"_id": 1}', limit: 2}]}`, `url: "`+uri+`", collection: races, every: 1h`))

	watchRaces(t, h, 250)
	assert.Equal(t, `{"n":249}`, poll(t, h, "last-OH").Body)
	assert.Equal(t, `[{"_id":0},{"_id":1}]`, poll(t, h, "state-OH").Body)
	for _, name := range []string{"race-250", "race-word", "last-O.", "state-PA"} {
		assert.Equal(t, http.StatusNotFound, poll(t, h, name).Status, name)
	}
	status, err := client.Database("admin").RunCommand(t.Context(), bson.M{"serverStatus": 1}).Raw()
	require.NoError(t, err)
	assert.Less(t, status.Lookup("metrics", "commands", "aggregate", "total").AsInt64(), int64(125))
}

func TestAPatternInS3(t *testing.T) {
	t.Parallel()
	server := testbed.StartMinIO(t, "election")
	for id := range 3 {
		server.Put(fmt.Sprintf("2028/%d.json", id), fmt.Appendf(nil, `{"n":%d}`, id))
	}
	h := testbed.StartHotpath(t, fmt.Sprintf(`live: {documents: [{name: "race-{id}", url: "s3://election/2028/{id}.json", endpoint: %q}]}`, server.URL))
	watchRaces(t, h, 3)
	assert.Equal(t, http.StatusNotFound, poll(t, h, "race-3").Status)
}
