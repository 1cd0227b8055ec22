package privacy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// page has the marker in all that belongs to ann: her id, her device's and her events' properties.
func page(messageID, user, device string) string {
	note := "kept"
	if strings.Contains(user, "PLANTED") || user == "" && strings.Contains(device, "ann") {
		note = "PLANTED"
	}
	return fmt.Sprintf(`{"type":"page","messageId":%q,"userId":%q,"anonymousId":%q,"properties":{"note":%q}}`, messageID, user, device, note)
}

const ann = "PLANTED-ann"

func erase(t *testing.T, h *testbed.Hotpath, args ...string) gjson.Result {
	t.Helper()
	output := h.CLI(append([]string{"erase", "--json"}, args...)...).Output(t)
	receipt := gjson.Parse(output[strings.Index(output, "{"):]) // behind any word of waiting
	require.True(t, receipt.Get("complete").Bool(), receipt.Raw)
	return receipt
}

func counts(receipt gjson.Result) map[string]int64 {
	byPlace := map[string]int64{}
	for _, place := range receipt.Get("places").Array() {
		byPlace[strings.TrimSpace(place.Get("kind").Str+" "+place.Get("name").Str)] = place.Get("events").Int()
	}
	return byPlace
}

// assertGone searches all of the data folder but the spool's records.
func assertGone(t *testing.T, h *testbed.Hotpath) {
	t.Helper()
	for path, text := range unpackedFiles(t, filepath.Join(h.Command.Dir, "data")) {
		if filepath.Ext(path) != ".seg" {
			assert.NotContains(t, text, "PLANTED", path)
		}
	}
}

func awaitSinks(t *testing.T, h *testbed.Hotpath) {
	t.Helper()
	h.WaitFor("the sinks to catch up", func() bool {
		sinks := gjson.Parse(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/sinks", "").Body)
		return !sinks.Get("#(backlog_events>0)").Exists() && len(sinks.Get("#.replay").Array()) == 0
	})
}

func sortedIDs(lines []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(testbed.MessageIDs(lines))))
}

func TestAnErasedUserIsNowhereAndStaysAway(t *testing.T) {
	for _, running := range []bool{true, false} {
		t.Run(fmt.Sprint("running=", running), func(t *testing.T) {
			t.Parallel()
			hook := sinktest.StartReceiver(t, sinktest.UpTo(5000))
			h := testbed.StartHotpath(t, `
ingest:
  sources: [{name: web, write_key: test-key}]
  sinks:
    - {name: archive, url: "file://data/events", roll_age: 1s}
    - {name: parquet, url: "file://data/parquet", format: parquet, roll_age: 1s, privacy: {hash: [userId, anonymousId], hash_key: k}}
    - {name: hook, url: "`+hook.URL+`"}`)
			call := func(status int, method, path, body string) {
				t.Helper()
				require.Equal(t, status, testbed.Do(t, method, h.URL+path, body).Status)
			}
			large := func(messageID, user string) string {
				return fmt.Sprintf(`{"type":"page","messageId":%q,"userId":%q,"name":"%06000d"}`, messageID, user, 0)
			}
			sendInvalid := func(user string) {
				call(400, http.MethodPost, "/v1/track?writeKey=test-key", `{"userId":"`+user+`"}`)
				call(400, http.MethodPost, "/v1/track?writeKey=test-key", `{"userId":"`+user+`","event":`)
				call(400, http.MethodPost, "/v1/track?writeKey=test-key", `{"userId":"`+user+"\",\"event\":\"\xff\"}")
			}
			h.Send(page("a1", "", "ann-laptop"), page("a2", ann, "ann-laptop"), page("bob", "bob", "desktop"), page("guest", "", "phone"))
			h.Send(large("a3", ann), large("bob-large", "bob"), page("a4", "", "ann-tablet"), `{"type":"alias","userId":"`+ann+`","previousId":"ann-tablet"}`)
			call(200, http.MethodGet, "/v1/pixel/page?writeKey=test-key&userId="+ann, "")
			sendInvalid(ann)
			sendInvalid("bob")
			awaitSinks(t, h)
			others := slices.DeleteFunc(h.Archived(), func(line string) bool { return strings.Contains(line, "PLANTED") })
			backup := testbed.WriteFile(t, t.TempDir(), "backup.jsonl", strings.Join(h.Archived(), "\n"))
			if !running {
				require.Zero(t, h.Stop())
			}

			// Bob's body that does not parse goes too.
			want := map[string]int64{"sink archive": 6, "sink parquet": 6, "sink hook": 0, "rejected": 4, "set-aside": 1, "spool": 6, "spool/damaged": 0}
			assert.Equal(t, want, counts(erase(t, h, "--user", ann, "--dry-run")))
			assert.NoDirExists(t, filepath.Join(h.Command.Dir, "data", "erased"))
			receipt := erase(t, h, "--user", ann)
			assert.Equal(t, want, counts(receipt))
			assert.Equal(t, "not_reached", receipt.Get(`places.#(name="hook").status`).Str)
			assert.True(t, receipt.Get(`places.#(kind="spool").gone_by`).Exists())
			assert.NotContains(t, receipt.Raw, "PLANTED")
			assert.Equal(t, "[2,0]", receipt.Get("[devices,users_not_found]").Raw)
			assertGone(t, h)
			assert.Equal(t, others, h.Archived())
			if !running {
				h.Start()
			}

			sent := len(hook.Lines())
			reply := testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", testbed.Batch(page("a5", ann, "new"), page("a6", "", "ann-laptop")))
			assert.JSONEq(t, `{"success":true,"accepted":2,"rejected":[]}`, reply.Body)
			assert.EqualValues(t, 2, h.Metric(`hotpath_ingest_events_total{outcome="erased"`))
			sendInvalid(ann)
			assert.Contains(t, h.CLI("import", "--sink", "archive", backup).Output(t), "left out as erased: 6")
			assert.NotContains(t, testbed.Do(t, http.MethodGet, h.AdminURL+"/api/ingest/recent", "").Body+h.Output(), "PLANTED")

			assert.Contains(t, h.CLI("erase", "--lift", "--user", ann).Output(t), "lifted 1")
			for _, sink := range []string{"archive", "parquet", "hook"} {
				h.CLI("replay", "--sink", sink, "--since", "1h").Output(t)
			}
			awaitSinks(t, h)
			assertGone(t, h)
			assert.Equal(t, []string{"bob", "guest"}, sortedIDs(hook.Lines()[sent:]))
			rejected := fmt.Sprint(unpackedFiles(t, filepath.Join(h.Command.Dir, "data", "rejected")))
			assert.Equal(t, 2, strings.Count(rejected, `"body`), "bob's events stay")
			assert.Equal(t, 3, strings.Count(rejected, `"withheld_bytes"`), "two from before the erasure, and one from after")

			h.Send(page("back", ann, ""), page("back-too", "", "ann-laptop"))
			require.Zero(t, h.Stop())
			assert.Equal(t, []string{"back", "back-too", "bob", "bob-large", "guest"}, sortedIDs(h.Archived()))
		})
	}
}

func TestABacklogLosesTheErasedEventsAndNoOthers(t *testing.T) {
	t.Parallel()
	var isUp atomic.Bool
	hook := sinktest.StartReceiver(t, func(sinktest.Request, http.Header) int {
		if !isUp.Load() {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	h := testbed.StartHotpath(t, `ingest: {sinks: [{name: archive, url: "file://data/events", roll_age: 1h}, {name: hook, url: "`+hook.URL+`"}]}`)
	h.Send(page("a1", ann, "ann-laptop"), page("bob", "bob", ""), page("a2", "", "ann-laptop"))
	h.WaitFor("the webhook to fail", func() bool { return len(hook.Requests()) > 0 })
	erase(t, h, "--user", ann)
	h.Kill()

	isUp.Store(true)
	h.CLI("drain").Output(t)
	assert.Equal(t, []string{"bob"}, testbed.MessageIDs(hook.Lines()))
	assert.Equal(t, []string{"bob"}, testbed.MessageIDs(h.Archived()))
	assertGone(t, h)
}

func TestAnotherNodeLoadsTheListAndANewHashKeyLiftsNothing(t *testing.T) {
	t.Parallel()
	settings := func(key string) string {
		return "ingest: {privacy: {hash: [userId, anonymousId], hash_key: " + key + "}}"
	}
	first := testbed.StartHotpath(t, settings("old"))
	first.Send(page("a1", ann, ""), page("bob", "bob", ""), page("c1", "carol", ""))
	require.Zero(t, first.Stop())
	ids := testbed.WriteFile(t, t.TempDir(), "ids.txt", "\ufeff"+ann+"\r\n\r\n"+`{"anonymousId":"ann-laptop"}`+"\r\n"+`"carol"`)
	assert.EqualValues(t, 2, counts(erase(t, first, "--from", ids))["sink archive"])
	list := filepath.Join(t.TempDir(), "list.json")
	first.CLI("erase", "--export", list).Output(t)

	second := testbed.StartHotpath(t, settings("new"))
	second.CLI("erase", "--load", list).Output(t)
	assert.EqualValues(t, 3, gjson.Get(testbed.Do(t, http.MethodGet, second.AdminURL+"/api/erased", "").Body, "ids").Int())
	second.Send(page("a2", ann, ""), page("a3", "", "ann-laptop"), page("bob", "bob", ""))
	require.Zero(t, second.Stop())
	assert.Equal(t, []string{"bob"}, testbed.MessageIDs(second.Archived()))

	testbed.WriteFile(t, second.Command.Dir, "data/erased/list.json", `{"version":1,"era`)
	status, output := second.Command.Run(t)
	assert.NotZero(t, status)
	assert.Contains(t, output, "not a whole list of erased ids")
}

func TestAPlaceThatFailsIsNamedAndTheOthersAreErased(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	h.Send(page("a1", ann, ""), page("bob", "bob", ""))
	require.Zero(t, h.Stop())
	events := filepath.Join(h.Command.Dir, "data", "events")
	content, err := os.ReadFile(testbed.ArchiveFiles(events)[0])
	require.NoError(t, err)
	id, err := os.ReadFile(filepath.Join(h.Command.Dir, "data", "spool", "id"))
	require.NoError(t, err)
	ownStaged := testbed.WriteFile(t, events, ".staging/"+strings.TrimSpace(string(id))+"-archive/x.jsonl.gz.part", string(content))
	for _, name := range []string{"copy.jsonl.gz", ".staging/othernode-archive/x.jsonl.gz.part"} {
		testbed.WriteFile(t, events, name, string(content))
	}
	testbed.WriteFile(t, events, "cut.jsonl.gz", string(content[:30]))
	testbed.WriteFile(t, events, "export.csv", ann)
	testbed.WriteFile(t, h.Command.Dir, "data/spool/damaged/1.bin", "?")
	h.Configure(`ingest: {sinks: [{name: archive, url: "file://data/events"}, {name: db, url: "postgres://u:secret@` + testbed.FreeAddress(t) + `/db"}]}`)

	status, output := h.CLI("erase", "--user", ann).Run(t)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `(?s)sink archive +1 removed +failed .*sink db +- +failed.*spool/damaged +- +not reached.*Not reached:.*export.csv.*Failed:`, output)
	for _, name := range []string{"copy.jsonl.gz", "cut.jsonl.gz", "othernode"} {
		assert.Contains(t, output, name)
	}
	assert.NotContains(t, output, "secret")
	assert.NoFileExists(t, ownStaged)
	assert.Equal(t, []string{"bob"}, testbed.MessageIDs(h.Archived()))

	table := testbed.WriteFile(t, t.TempDir(), "ids.csv", "bob\nid,name\n")
	for want, args := range map[string][]string{
		"ids.csv:2": {"--from", table}, "empty": {"--user", ""}, "cannot tell": {"--user", "a", "--anonymous-id", "b", "c"}, "not a whole list": {"--load", table},
	} {
		status, output := h.CLI(append([]string{"erase"}, args...)...).Run(t)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, want)
	}
	assert.Len(t, h.Archived(), 1)
}

// These ids are far more than other requests to the admin API may have.
func TestARunningServerTakesTensOfThousandsOfIDs(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	var ids []string
	for i := range 30_000 {
		ids = append(ids, fmt.Sprintf("%036d", i+1))
	}
	h.Send(page("last", ids[len(ids)-1], ""), page("bob", "bob", ""))
	assert.EqualValues(t, 1, counts(erase(t, h, "--from", testbed.WriteFile(t, t.TempDir(), "ids.txt", strings.Join(ids, "\n"))))["spool"])
	require.Zero(t, h.Stop())
	assert.Equal(t, []string{"bob"}, testbed.MessageIDs(h.Archived()))
}

// Each run is killed as soon as it has changed a file, beside a compaction. Only the first hour says whose the laptop is.
func TestAnErasureThatIsKilledIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "ingest: {}")
	var history, others []string
	for hour := range 150 {
		others = append(others, fmt.Sprint("bob-", hour))
		lines := []string{page(others[hour], "bob", "desktop"), page(fmt.Sprint("a", hour), "", "ann-laptop")}
		if hour == 0 {
			lines = append(lines, page("signed-in", ann, "ann-laptop"))
		}
		for _, line := range lines {
			history = append(history, fmt.Sprintf(`{"timestamp":"2024-01-%02dT%02d:00:00Z",%s`, 1+hour/24, hour%24, line[1:]))
		}
	}
	h.CLI("import", "--sink", "archive", testbed.WriteFile(t, t.TempDir(), "history.jsonl", strings.Join(history, "\n"))).Output(t)
	events := filepath.Join(h.Command.Dir, "data", "events")

	for range 3 {
		before := testbed.ArchiveFiles(events)
		run := h.CLI("erase", "--user", ann).Start(t)
		run.WaitFor("a file to change", func() bool { return run.Exited() || !slices.Equal(before, testbed.ArchiveFiles(events)) })
		run.Kill()
	}
	compact := h.CLI("compact", "--sink", "archive").Start(t)
	assert.EqualValues(t, 1, erase(t, h, "--user", ann).Get("devices").Int())
	require.Zero(t, compact.Wait(), compact.Output())
	assertGone(t, h)
	assert.ElementsMatch(t, others, testbed.MessageIDs(h.Archived()))
}

// Once the spool has lost the sign-in, only the sink says whose the laptop is, and only as a hash.
func TestADeviceThatOnlyASinkKnowsByItsHashStaysAway(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `ingest: {sinks: [{name: archive, url: "file://data/events", privacy: {hash: [userId, anonymousId], hash_key: k}}]}`)
	var history []string
	for _, line := range []string{page("a1", ann, "ann-laptop"), page("a2", "", "ann-laptop"), page("guest", "", "phone")} {
		history = append(history, `{"timestamp":"2024-01-01T00:00:00Z",`+line[1:])
	}
	load := h.CLI("import", "--sink", "archive", testbed.WriteFile(t, t.TempDir(), "history.jsonl", strings.Join(history, "\n")))
	load.Output(t)
	assert.EqualValues(t, 2, counts(erase(t, h, "--user", ann))["sink archive"])
	load.Output(t)
	h.Start().Send(page("a3", "", "ann-laptop"))
	require.Zero(t, h.Stop())
	assert.Equal(t, []string{"guest"}, testbed.MessageIDs(h.Archived()))
}
