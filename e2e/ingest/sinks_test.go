package ingest_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func TestOneEventThatAWebhookTurnsDownIsNamedAndSkipped(t *testing.T) {
	t.Parallel()
	picky := func(r sinktest.Request, _ http.Header) int {
		if strings.Contains(r.Body, "poison") {
			return http.StatusBadRequest
		}
		return http.StatusOK
	}
	byHand, byItself := sinktest.StartReceiver(t, picky), sinktest.StartReceiver(t, picky)
	h := testbed.StartHotpath(t, fmt.Sprintf(`ingest: {sinks: [{name: hand, url: "%s", set_aside_on: []}, {name: self, url: "%s"}]}`, byHand.URL, byItself.URL))
	assert.Contains(t, fails(t, h.CLI("skip", "--sink", "hand")), "nothing was skipped")
	h.Send(testbed.Track("u", "a"), testbed.Track("u", "b"), testbed.Track("u", "poison"), testbed.Track("u", "c"))
	h.WaitFor("the event to be found", func() bool { return h.Metric(`hotpath_sink_blocked{sink="hand"}`) == 1 })
	assert.Regexp(t, `hand +blocked +2 \(.*messageId "poison".*400`, h.CLI("status").Output(t))
	assert.Equal(t, []string{"a", "b"}, testbed.MessageIDs(byHand.Lines()))

	assert.Contains(t, h.CLI("skip", "--sink", "hand").Output(t), "set aside the event poison")
	h.WaitFor("the rest", func() bool { return h.Metric("hotpath_sink_backlog_events") == 0 })
	for _, receiver := range []*sinktest.Receiver{byHand, byItself} {
		assert.Equal(t, []string{"a", "b", "c"}, testbed.MessageIDs(receiver.Lines()))
	}
	files, err := filepath.Glob(filepath.Join(h.Command.Dir, "data/set-aside/*/*.json"))
	require.NoError(t, err)
	assert.Len(t, files, 2)
	assert.Regexp(t, `hand +set aside .*\nself +set aside `, h.CLI("status").Output(t))
}

// bulky is an event of about 3 KB that does not compress much.
func bulky(id string) string {
	var text strings.Builder
	for range 120 {
		text.WriteString(rand.Text())
	}
	return fmt.Sprintf(`{"type":"track","userId":"u","event":"E","messageId":%q,"properties":{"text":%q}}`, id, text.String())
}

func TestAnOptionalSinkThatIsDownDoesNotStopIntake(t *testing.T) {
	t.Parallel()
	settings := `ingest: {spool: {max_size: 256KiB}, sinks: [{name: archive, url: file://data/events, roll_age: 1ms}, {name: down, url: "http://` + testbed.FreeAddress(t) + `", %s}]}`
	h := testbed.NewHotpath(t, fmt.Sprintf(settings, "required: false"))
	assert.Contains(t, h.CLI("check").Output(t), "warning: the sink down is optional but has no max_backlog")
	h.Configure(fmt.Sprintf(settings, "max_backlog: 64KiB"))
	assert.Contains(t, fails(t, h.CLI("check")), "only for a sink with required: false")
	h.Configure(fmt.Sprintf(settings, "set_aside_on: [429]"))
	assert.Contains(t, fails(t, h.CLI("check")), "every event would be set aside")

	h.Configure(fmt.Sprintf(settings, "required: false, max_backlog: 64KiB"))
	h.Start()
	for round := range 6 {
		for i := range 30 {
			h.Send(bulky(fmt.Sprint(round, "-", i)))
		}
		h.WaitFor("the backlog to be cut", func() bool { return h.Metric("hotpath_spool_undelivered_bytes") <= 64<<10 })
	}
	assert.Regexp(t, `down: gave up \d+ events for max_backlog, received from \S+Z to \S+Z`, h.CLI("status").Output(t))
	h.Kill()
}

func TestAnArchiveThatHasLostItsCursorRepeatsNothing(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	h.Send(testbed.Track("u", "a"))
	require.Zero(t, h.Stop())
	h.Start().Send(testbed.Track("u", "b"))
	h.Kill()
	require.NoError(t, os.RemoveAll(filepath.Join(h.Command.Dir, "data/spool/cursors")))
	require.Zero(t, h.Start().Stop())
	assert.Contains(t, h.Output(), "has lost its cursor")
	assert.ElementsMatch(t, []string{"a", "b"}, testbed.MessageIDs(h.Archived()))
}
