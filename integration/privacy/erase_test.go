//go:build integration

// Package privacy erases a user from every kind of sink, with real buckets and databases.
package privacy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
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
	"github.com/twmb/franz-go/pkg/kfake"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// eventsOf has one of each type, and two from before the user signed in. All carry the user's id.
func eventsOf(user string) (events []string) {
	for i, members := range []string{
		`"type":"track","event":"Paid","userId":"@","anonymousId":"@-laptop"`, `"type":"identify","userId":"@","traits":{"name":"@"}`,
		`"type":"page","userId":"@"`, `"type":"screen","userId":"@"`, `"type":"group","userId":"@","groupId":"g"`,
		`"type":"alias","userId":"@","previousId":"@-phone"`,
		`"type":"page","anonymousId":"@-laptop"`, `"type":"track","event":"Looked","anonymousId":"@-phone"`,
	} {
		events = append(events, strings.ReplaceAll(fmt.Sprintf(`{"messageId":"@-%d",%s,"properties":{"of":"@"}}`, i, members), "@", user))
	}
	return events
}

func TestAUserWhoCameByEveryRouteIsErasedFromEverySink(t *testing.T) {
	testbed.UseAWSEnv(t)
	bucket, postgres, clickHouse := testbed.StartMinIO(t, "lake"), testbed.StartPostgres(t).NewDatabase(t), testbed.StartChdb(t)
	database := clickHouse.NewDatabase(t)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	topic := testbed.CreateTopic(t, broker.ListenAddrs()[0], "events", 1, nil)
	stream, hook := sinktest.StartFakeKinesis(t, sinktest.KinesisFaults{}), sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	h := testbed.StartHotpath(t, fmt.Sprintf(`
ingest:
  sources: [{name: web, write_key: test-key}]
  sinks:
    - {name: lines, url: "s3://lake/lines", endpoint: %[1]q, roll_age: 1s}
    - {name: parquet, url: "s3://lake/parquet", endpoint: %[1]q, roll_age: 1s, format: parquet}
    - {name: postgres, url: %[2]q}
    - {name: clickhouse, url: %[3]q}
    - {name: folder, url: "file://data/lines", roll_age: 1s}
    - {name: folder-parquet, url: "file://data/parquet", roll_age: 1s, format: parquet}
    - {name: kafka, url: %[4]q}
    - {name: kinesis, url: "kinesis://events", endpoint: %[5]q}
    - {name: webhook, url: %[6]q}`, bucket.URL, postgres.URL, clickHouse.URL(database), topic.URL(), stream.URL, hook.URL))

	// everything returns each row and line of the places that a receipt may call clean.
	everything := func() (all []string) {
		objects := bucket.Objects("")
		maps.Copy(objects, filesBesideSpool(t, h))
		for key, object := range objects {
			format := archive.FormatOf(key)
			if format == nil {
				all = append(all, strings.Split(string(object), "\n")...)
				continue
			}
			for line, err := range format.Lines(bytes.NewReader(object), int64(len(object))) {
				require.NoError(t, err)
				all = append(all, string(line))
			}
		}
		for _, table := range postgres.Query("SELECT tablename FROM pg_tables WHERE schemaname = 'web'") {
			all = append(all, slices.Concat(postgres.Query("SELECT t::text FROM web."+table[0]+" t")...)...)
		}
		return append(all, strings.Split(clickHouse.Text(t, "SELECT * FROM "+database+".events"), "\n")...)
	}
	with := func(text string) []string {
		return slices.DeleteFunc(everything(), func(row string) bool { return !strings.Contains(row, text) })
	}
	awaitSinks := func() {
		h.WaitFor("the sinks to catch up", func() bool {
			sinks := gjson.Parse(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/sinks", "").Body)
			return !sinks.Get("#(backlog_events>0)").Exists() && len(sinks.Get("#.replay").Array()) == 0
		})
	}

	h.Send(slices.Concat(eventsOf("PLANTED"), eventsOf("somebody-else"))...)
	byRoute := sendByEveryRoute(t, h, "PLANTED")
	sendByEveryRoute(t, h, "somebody-else")
	// Only a database can say whose these devices are.
	for _, sink := range []string{"postgres", "clickhouse"} {
		h.Send(`{"type":"page","anonymousId":"PLANTED-` + sink + `"}`)
		signIn := `{"type":"page","userId":"PLANTED","anonymousId":"PLANTED-` + sink + `","timestamp":"2024-01-01T00:00:00Z"}`
		h.CLI("import", "--sink", sink, testbed.WriteFile(t, t.TempDir(), "old.jsonl", signIn)).Output(t)
	}
	awaitSinks()
	others := slices.DeleteFunc(with("somebody-else"), func(row string) bool { return strings.Contains(row, "not valid JSON") })
	require.Greater(t, len(others), 6*byRoute)
	// Some rejected bodies are packed, and show no marker. The two users have as many. Those that do not
	// parse are removed whoever sent them: one for each pixel route, the packed one and the cut one.
	rejected, broken := len(with(`"reason"`))/2, len(event.Types)+2

	const counts = `[complete,devices,users_not_found,places.#(kind="sink")#.[name,events],places.#(kind="rejected").events]`
	want := fmt.Sprintf(`[true,4,1,[["clickhouse",%[1]d],["folder",%[2]d],["folder-parquet",%[2]d],["webhook",0],["kafka",0],["kinesis",0],`+
		`["postgres",%[1]d],["lines",%[2]d],["parquet",%[2]d]],%[3]d]`, 11+byRoute, 10+byRoute, rejected+broken)
	erase := []string{"erase", "--json", "--user", "PLANTED", "nobody"}
	assert.Equal(t, want, gjson.Get(h.CLI(append(erase, "--dry-run")...).Output(t), counts).Raw)
	receipt := receiptIn(h.CLI(erase...).Output(t))
	assert.Equal(t, want, gjson.Get(receipt, counts).Raw)
	assert.Equal(t, `["webhook","kafka","kinesis"]`, gjson.Get(receipt, `places.#(status="not_reached")#.name`).Raw)
	assert.Contains(t, receipt, "old versions")
	assert.Empty(t, with("PLANTED"))
	assert.ElementsMatch(t, others, with("somebody-else"))

	sendByEveryRoute(t, h, "PLANTED")
	h.Send(eventsOf("PLANTED")...)
	for _, sink := range []string{"lines", "parquet", "postgres", "clickhouse", "folder", "folder-parquet", "kafka", "kinesis", "webhook"} {
		h.CLI("replay", "--sink", sink, "--since", "1h").Output(t)
	}
	awaitSinks()
	assert.Empty(t, with("PLANTED"))
	assert.Len(t, with(`"reason"`), rejected+2*broken)
	assert.Len(t, with(`"withheld_bytes"`), 3*broken)
	for name, lines := range map[string][]string{"kafka": topic.Lines(), "kinesis": stream.Lines(), "webhook": hook.Lines()} {
		byUser := sinktest.ByUser(lines)
		assert.Len(t, byUser["PLANTED"], 6+byRoute, "%s must not get them again", name)
		assert.Len(t, byUser["somebody-else"], 2*(6+byRoute), name)
	}

	for _, sink := range []string{"postgres", "clickhouse"} {
		noDevice := `{"type":"page","userId":"only-in-` + sink + `","timestamp":"2024-01-01T00:00:00Z"}`
		h.CLI("import", "--sink", sink, testbed.WriteFile(t, t.TempDir(), "old.jsonl", noDevice)).Output(t)
	}
	receipt = receiptIn(h.CLI("erase", "--json", "--user", "only-in-postgres", "only-in-clickhouse").Output(t))
	assert.Equal(t, "[0,0]", gjson.Get(receipt, "[devices,users_not_found]").Raw)
}

// receiptIn leaves out any word of waiting.
func receiptIn(output string) string { return output[strings.Index(output, "{"):] }

// filesBesideSpool reads the data folder, but for the spool's records.
func filesBesideSpool(t *testing.T, h *testbed.Hotpath) map[string][]byte {
	files := map[string][]byte{}
	err := filepath.WalkDir(filepath.Join(h.Command.Dir, "data"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) != ".seg" {
			files[path], err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // The server has renamed it.
			delete(files, path)
			return nil
		}
		return err
	})
	require.NoError(t, err)
	return files
}
