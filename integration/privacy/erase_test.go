//go:build integration

// Package privacy erases a user from real buckets and databases.
package privacy

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/archive"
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

func TestAUserIsErasedFromBucketsAndDatabases(t *testing.T) {
	testbed.UseAWSEnv(t)
	bucket, postgres, clickHouse := testbed.StartMinIO(t, "lake"), testbed.StartPostgres(t).NewDatabase(t), testbed.StartChdb(t)
	database := clickHouse.NewDatabase(t)
	h := testbed.StartHotpath(t, fmt.Sprintf(`
ingest:
  sources: [{name: web, write_key: test-key}]
  sinks:
    - {name: lines, url: "s3://lake/lines", endpoint: %[1]q, roll_age: 1s}
    - {name: parquet, url: "s3://lake/parquet", endpoint: %[1]q, roll_age: 1s, format: parquet}
    - {name: postgres, url: %[2]q}
    - {name: clickhouse, url: %[3]q}`, bucket.URL, postgres.URL, clickHouse.URL(database)))

	// everything returns each row and line that the sinks have, and each hidden object whole.
	everything := func() (all []string) {
		for key, object := range bucket.Objects("") {
			format := archive.FormatOf(key)
			if format == nil {
				all = append(all, string(object))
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
	// Only a database can say whose these devices are.
	for _, sink := range []string{"postgres", "clickhouse"} {
		h.Send(`{"type":"page","anonymousId":"PLANTED-` + sink + `"}`)
		signIn := `{"type":"page","userId":"PLANTED","anonymousId":"PLANTED-` + sink + `","timestamp":"2024-01-01T00:00:00Z"}`
		h.CLI("import", "--sink", sink, testbed.WriteFile(t, t.TempDir(), "old.jsonl", signIn)).Output(t)
	}
	awaitSinks()
	others := with("somebody-else")
	require.Greater(t, len(others), 4*8)

	const counts = `[complete,devices,places.#(kind="sink")#.[name,events]]`
	const want = `[true,4,[["clickhouse",11],["postgres",11],["lines",10],["parquet",10]]]`
	assert.Equal(t, want, gjson.Get(h.CLI("erase", "--json", "--user", "PLANTED", "--dry-run").Output(t), counts).Raw)
	receipt := h.CLI("erase", "--json", "--user", "PLANTED").Output(t)
	assert.Equal(t, want, gjson.Get(receipt, counts).Raw)
	assert.Contains(t, receipt, "old versions")
	assert.Empty(t, with("PLANTED"))
	assert.ElementsMatch(t, others, with("somebody-else"))

	h.Send(eventsOf("PLANTED")...)
	for _, sink := range []string{"lines", "parquet", "postgres", "clickhouse"} {
		h.CLI("replay", "--sink", sink, "--since", "1h").Output(t)
	}
	awaitSinks()
	assert.Empty(t, with("PLANTED"))
}
