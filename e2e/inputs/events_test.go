package inputs

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func storedLine(id, source string, at time.Time, more string) string {
	stamp := at.UTC().Format("2006-01-02T15:04:05.000Z")
	return fmt.Sprintf(`{"type":"track","event":"Paid","userId":"u","messageId":%q,%s"timestamp":%q,"receivedAt":%[3]q,"sourceName":%q}`, id, more, stamp, source)
}

func TestAnEdgesLinesPassUnchangedAndCountOnce(t *testing.T) {
	r := newRig(t, 3)
	const hashing = `privacy: {hash: [$.userId], hash_key: "0123456789abcdef0123456789abcdef"}`
	edge := testbed.StartHotpath(t, fmt.Sprintf(`ingest: {ack: sinks, sources: [{name: web, write_key: test-key}], sinks: [{name: log, url: %q}], %s}`, r.URL(), hashing))
	edge.Send(testbed.Track("a", "1"), testbed.Track("b", "2"), testbed.Track("c", "3"))
	sent := r.Lines()
	r.Produce(r.Records()[0]) // as from another edge
	r.write(`{"userId":"d","event":"Discarded"}`, `{"type":"page","userId":"d","messageId":"own"}`)

	loader := testbed.StartHotpath(t, r.settings("", soon+", filter: {sources: [web]}", "", hashing+", steps: [{if: {$.type: track}, discard: true}]"))
	r.awaitCommitted(loader)
	assert.ElementsMatch(t, sent, r.lines())
	for _, outcome := range []string{"duplicate", "discarded"} {
		assert.EqualValues(t, 1, loader.Metric(`hotpath_ingest_events_total{outcome="`+outcome), outcome)
	}
	assert.Equal(t, `[3]`, api(t, edge, "catalog").Get("events.#.count").Raw)
	for range 2 { // The second time it is read back from the spool.
		assert.Equal(t, `[["edge","page",1]]`, api(t, loader, "catalog").Get("events.#.[source,type,count]").Raw)
		loader.Kill()
		loader.Start()
	}
}

func TestALoaderWithoutSourcesIsReadyAndTakesNothingOverHTTP(t *testing.T) {
	r := newRig(t, 1)
	h := testbed.StartHotpath(t, r.settings("", soon, "", ""))
	await(t, h, "state", "reading")
	assert.Equal(t, "ok", api(t, h, "health").Get("level").Str)
	assert.Regexp(t, `\nedge +reading +1 +0 +0 `, h.CLI("status").Output(t))
	refusal := testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", testbed.Batch(testbed.Track("u", "1")))
	assert.Equal(t, http.StatusServiceUnavailable, refusal.Status)
	assert.Contains(t, refusal.Body, "no_sources")
	assert.Equal(t, http.StatusOK, testbed.Do(t, http.MethodGet, h.URL+"/readyz", "").Status)
	assert.Regexp(t, `input edge \(.*\): ok`, h.CLI("check", "--connect").Output(t))
}

func TestOtherProducersPassIntakeAndWhatIsNoEventStopsNothing(t *testing.T) {
	r := newRig(t, 1)
	made := time.Now().Add(-2 * time.Hour).Truncate(time.Second).UTC()
	stamp := made.Format("2006-01-02T15:04:05.000Z")
	r.Produce(&kgo.Record{Timestamp: made, Value: fmt.Appendf(nil,
		"\ufeff{\n \"userId\": 7, \"event\": \"Paid\", \"writeKey\": \"k\", \"sourceName\": \"forged\", \"timestamp\": %q, \"sentAt\": %[1]q, \"properties\": {\"card\": 1}\n}\n", stamp)})
	r.write(`{"batch":[{"type":"page","userId":"u"},{"type":"page"},{"type":"page","userId":"u"}]}`,
		"", "\x00\xff", `{"userId":`, `[1]`, `{"event":"Nobody","properties":{"card":4242}}`, storedLine("x", "a b", made, ""), storedLine("x", "web", made.AddDate(500, 0, 0), ""),
		testbed.Track("u", "last"))
	r.Produce(&kgo.Record{}) // a tombstone

	h := testbed.StartHotpath(t, r.settings("source: billing", soon, "",
		"sources: [{name: billing, steps: [{set: {$.context.seen: true}}], privacy: {drop: [$.properties.card]}}]"))
	r.awaitCommitted(h)
	lines := r.lines()
	require.Len(t, lines, 4)
	assert.JSONEq(t, fmt.Sprintf(`{"type":"track","event":"Paid","userId":"7","messageId":"events-0-0-%d","properties":{},"context":{"seen":true},
		"sentAt":%q,"originalTimestamp":%[2]q,"timestamp":%[2]q,"receivedAt":%[2]q,"sourceName":"billing"}`, made.UnixMilli(), stamp), lines[0])
	assert.Regexp(t, `^events-0-1-\d+ events-0-1-\d+-2 last$`, strings.Join(testbed.MessageIDs(lines[1:]), " "))

	rejected := api(t, h, "ingest/rejected").Raw
	for _, offset := range []int{1, 2, 3, 4, 5, 6, 7, 8, 10} {
		assert.Contains(t, rejected, fmt.Sprintf("(topic events, partition 0, offset %d)", offset))
	}
	assert.NotContains(t, rejected, "4242")
	assert.EqualValues(t, 9, h.Metric("hotpath_input_rejected_records_total"))
	assert.Equal(t, http.StatusServiceUnavailable, testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", testbed.Batch(testbed.Track("u", "1"))).Status)
}

func TestWhatAnEdgeBlockedStaysBlockedAndAnErasedUserStaysOut(t *testing.T) {
	r := newRig(t, 1)
	h := testbed.StartHotpath(t, r.settings("", soon, "", ""))
	h.CLI("erase", "--user", "gone").Output(t)
	line := storedLine("1", "web", time.Now(), "")
	blocked := strings.Replace(line, `,"sourceName"`, `,"_blocked":{"reason":"unplanned"},"sourceName"`, 1)
	r.write(blocked, strings.Replace(storedLine("2", "web", time.Now(), ""), `"u"`, `"gone"`, 1), testbed.Track("gone", "3"), testbed.Track("u", "4"))
	await(t, h, "read_records", 4)
	require.Zero(t, h.Stop())
	assert.Equal(t, []string{"4"}, r.ids())
	assert.Equal(t, []string{blocked}, testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, "data", "blocked")))
	assert.Equal(t, 4, r.Committed("hotpath"))
}

func TestAnErasureCountsTheSpoolsRetentionFromWhenAnOldEventWasRead(t *testing.T) {
	r := newRig(t, 1)
	h := testbed.StartHotpath(t, r.settings("", soon, "", "spool: {retain_age: 24h}"))
	began := time.Now()
	r.write(storedLine("1", "web", began.AddDate(0, 0, -7), ""))
	r.awaitCommitted(h)
	receipt := h.CLI("erase", "--user", "u", "--json").Output(t)
	assert.Greater(t, gjson.Get(receipt, `places.#(kind="spool").gone_by`).Time(), began.Add(24*time.Hour), receipt)
}

func TestInterleavedHoursMakeOneFileEachWhateverAckSays(t *testing.T) {
	r := newRig(t, 1)
	h := testbed.StartHotpath(t, r.settings("", never, "", "ack: sinks"))
	for round := range 3 {
		var lines []string
		for i := range 30 {
			lines = append(lines, storedLine(fmt.Sprint(round, "-", i), "web", time.Date(2026, 3, 1, i%3, 30, 0, 0, time.UTC), ""))
		}
		r.write(lines...)
		await(t, h, "read_records", 30*(round+1))
	}
	await(t, h, "lag_records", 90)
	assert.Zero(t, r.Committed("hotpath"))
	require.Zero(t, h.Stop())
	assert.Len(t, testbed.ArchiveFiles(r.archive), 3)
	for i, line := range r.lines() {
		assert.Equal(t, i/30, gjson.Get(line, "receivedAt").Time().Hour())
	}
	assert.Equal(t, 90, r.Committed("hotpath"))
}

func TestCheckNamesEachMistake(t *testing.T) {
	r := newRig(t, 1)
	refused := func(settings, want string, args ...string) {
		t.Helper()
		status, output := testbed.NewHotpath(t, settings).CLI(append([]string{"check"}, args...)...).Run(t)
		assert.NotZero(t, status)
		assert.Contains(t, output, want)
	}
	refused(`ingest: {inputs: [{name: a, url: "kafka://B1,b2/events"}], sinks: [{name: log, url: "kafka://b1:9092/events"}]}`, "would read its own events")
	refused(`ingest: {inputs: [{name: a, url: "kafka://b1/events"}, {name: b, url: "kafka://b1/events"}]}`, "also the topic of the input a")
	refused(`ingest: {inputs: [{name: a, url: "s3://b1/events"}]}`, "must start with one of kafka://")
	refused(`ingest: {inputs: [{name: a, url: "kafka://b1/events", sasl: {mechanism: plain}}]}`, "username: is required")
	refused(r.settings("", "required: false", "", ""), "every sink has required: false")
	refused(r.settings("", "", "", `sources: [{name: web, write_key: ""}]`), "write_key: is required")
	refused(fmt.Sprintf(`ingest: {inputs: [{name: a, url: "kafka://%s/absent"}]}`, r.Broker), "the topic absent does not exist", "--connect")

	gate := sinktest.NewGate(t)
	gate.To(r.Broker)
	refused(r.settings("", "", fmt.Sprintf(`{name: log, url: "kafka://%v/events"}`, gate.Addr()), ""), "would read its own events", "--connect")
}
