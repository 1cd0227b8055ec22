package privacy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func importLines(t *testing.T, h *testbed.Hotpath, lines ...string) testbed.Command {
	load := h.CLI("import", "--sink", "archive", testbed.WriteFile(t, t.TempDir(), "history.jsonl", strings.Join(lines, "\n")))
	load.Output(t)
	return load
}

func TestOtherPeoplesEventsStayAndGoOnComing(t *testing.T) {
	t.Parallel()
	const zeros = "00000000-0000-0000-0000-000000000000"
	h := testbed.StartHotpath(t, "ingest: {privacy: {hash: [userId, anonymousId], hash_key: k}}")
	events := []string{page("signed-in", ann, "tablet"), page("signed-in-too", "user-1", "tablet"), page("before", "", "tablet")}
	for _, device := range []string{zeros, "kiosk"} {
		events = append(events, page("her-"+device, ann, device), page("guest-"+device, "", device))
		for i := range 49 {
			events = append(events, page(fmt.Sprint(device, i), fmt.Sprint("user-", i), device))
		}
	}
	h.Send(events...)
	require.Zero(t, h.Stop())
	receipt := erase(t, h.Start(), "--user", ann)
	assert.Equal(t, `[1,1,4]`, receipt.Get(`[devices,shared_devices,places.#(name="archive").events]`).Raw)

	h.Send(page("later-1", "", zeros), page("later-2", "", "kiosk"), page("later-3", "", "tablet"))
	require.Zero(t, h.Stop())
	ids := sortedIDs(h.Archived())
	assert.Subset(t, ids, []string{"guest-" + zeros, "guest-kiosk", "signed-in-too", "later-1", "later-2", "later-3"})
	assert.Len(t, ids, len(events)-4+3)
}

func TestAnEarlierUserIDNeedsASecondLook(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "ingest: {}")
	importLines(t, h, `{"type":"identify","messageId":"a","userId":"old@example.com","timestamp":"2026-03-01T12:00:00Z","traits":{"name":"Ann"}}`,
		`{"type":"alias","messageId":"b","userId":"u1","timestamp":"2026-03-01T12:00:00Z","previousId":"old@example.com"}`)
	for range 2 {
		status, output := h.CLI("erase", "--user", "u1").Run(t)
		assert.Equal(t, 1, status)
		assert.Regexp(t, `(?s)sink archive .* failed .*"old@example.com".*--aliases`, output)
		assert.Equal(t, []string{"a"}, sortedIDs(h.Archived()))
	}
	assert.EqualValues(t, 1, erase(t, h, "--aliases", "--user", "u1").Get("earlier_ids").Int())
	assert.Empty(t, h.Archived())
}

func TestADayThatIsALinkIsErasedToo(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "ingest: {}")
	importLines(t, h, `{"type":"page","messageId":"a","userId":"ann","timestamp":"2026-03-01T12:00:00Z"}`,
		`{"type":"page","messageId":"b","userId":"bob","timestamp":"2026-03-01T12:00:00Z"}`)
	events, cold := filepath.Join(h.Command.Dir, "data", "events"), filepath.Join(t.TempDir(), "cold")
	day := filepath.Join(events, "dt=2026-03-01")
	require.NoError(t, os.Rename(day, cold))
	require.NoError(t, os.Symlink(cold+"-unmounted", day))
	status, output := h.CLI("erase", "--user", "ann").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "leads nowhere")

	require.NoError(t, os.Remove(day))
	require.NoError(t, os.Symlink(cold, day))
	require.NoError(t, os.Symlink(events, filepath.Join(cold, "loop")))
	require.NoError(t, os.Symlink(day, filepath.Join(events, "a-shortcut")))
	assert.EqualValues(t, 1, counts(erase(t, h, "--user", "ann"))["sink archive"])
	assert.Equal(t, []string{"b"}, sortedIDs(h.Archived()))
}

func TestEventsHashedUnderARuleThatHasGoneAreNotCalledClean(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "ingest: {privacy: {hash: [userId], hash_key: k}}")
	importLines(t, h, `{"type":"page","userId":"ann","timestamp":"2026-03-01T12:00:00Z"}`)
	h.Configure("ingest: {}")
	status, output := h.CLI("erase", "--user", "ann").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "put the old one back")
	h.Configure("ingest: {privacy: {hash_key: k}}")
	assert.EqualValues(t, 1, counts(erase(t, h, "--user", "ann"))["sink archive"])
}

func TestAnEventFromAFastClockDoesNotComeBackAfterALift(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "ingest: {}")
	load := importLines(t, h, `{"type":"page","userId":"ann","timestamp":"2099-03-01T12:00:00Z"}`)
	assert.EqualValues(t, 1, counts(erase(t, h, "--user", "ann"))["sink archive"])
	assert.Contains(t, h.CLI("erase", "--export", "-").Output(t), "ahead_ms")
	h.CLI("erase", "--lift", "--user", "ann").Output(t)
	load.Output(t)
	assert.Empty(t, h.Archived())
}
