package ingest_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

// postpone attempts a request for each body, and returns a function that completes them as one round.
func (n *node) postpone(t *testing.T, bodies ...string) (replies []*route.Reply, complete func()) {
	for _, body := range bodies {
		w := n.attempt("/v1/batch", body)
		require.NotNil(t, w)
		replies = append(replies, w)
		require.False(t, w.Postponed.Alone)
	}
	return replies, func() { replies[0].Postponed.To.Complete(replies) }
}

func batchOf(ids ...string) string {
	var events []string
	for _, id := range ids {
		events = append(events, testbed.Track("u", id))
	}
	return testbed.Batch(events...)
}

func TestARoundIsAnsweredAfterItsOneSyncAndEachRequestForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New())
		require.Equal(t, http.StatusOK, n.send("old"))
		syncs, release := 0, make(chan struct{})
		n.fs.SetFault(func(op, name string) error {
			if op == "sync" && strings.HasSuffix(name, ".seg") {
				syncs++
				<-release
			}
			return nil
		})
		replies, complete := n.postpone(t, batchOf("a"), batchOf("old", "a", "b"), batchOf("c"))
		go complete()
		synctest.Wait()
		for _, w := range replies {
			assert.Empty(t, w.Body)
		}

		close(release)
		synctest.Wait()
		assert.Equal(t, 1, syncs)
		for i, want := range []struct{ accepted, duplicates string }{{"1", ""}, {"3", "2"}, {"1", ""}} {
			assert.JSONEq(t, `{"success":true,"accepted":`+want.accepted+`,"rejected":[]}`, string(replies[i].Body))
			assert.Equal(t, want.duplicates, header(replies[i], event.DuplicatesHeader))
		}
		assert.Zero(t, n.inFlight(t))
		assert.Equal(t, []string{"old", "a", "b", "c"}, testbed.MessageIDs(n.finish(t)))
	})
}

func TestAFailedSyncRefusesItsWholeRoundAndNoRetryIsADuplicate(t *testing.T) {
	n := start(t, disktest.New())
	require.Equal(t, http.StatusOK, n.send("old"))
	n.fs.SetFault(func(op, name string) error {
		if op == "sync" && strings.HasSuffix(name, ".seg") {
			return syscall.EIO
		}
		return nil
	})
	bodies := []string{batchOf("a"), batchOf("a"), batchOf("b")}
	replies, complete := n.postpone(t, bodies...)
	complete()
	for _, w := range replies {
		assert.Equal(t, "503 spool_failed", code(w))
	}
	assert.Zero(t, n.inFlight(t))

	n.fs.SetFault(nil)
	_, complete = n.postpone(t, bodies...)
	complete()
	assert.Equal(t, []string{"old", "a", "b"}, testbed.MessageIDs(n.finish(t)))
}

func TestARequestWithMoreToWaitForHasARoundOfItsOwn(t *testing.T) {
	plain, kept := startKeeping(t)
	for name, tc := range map[string]struct {
		node *node
		body string
	}{
		"an invalid event": {plain, testbed.Batch(`{"type":"track"}`)},
		"ack: sinks":       {start(t, disktest.New(), withSources, ackSinks), batchOf("a")},
	} {
		assert.True(t, tc.node.attempt("/v1/batch?writeKey=test-key", tc.body).Postponed.Alone, name)
	}
	assert.Empty(t, kept(), "an attempt wrote to the disk")
}

func TestAnAttemptDeclinesWhatCouldWaitAndLeavesNoTrace(t *testing.T) {
	const target = "/v1/batch?writeKey=test-key"
	const page = `{"type":"page","userId":"u"}`
	withLongContext := `{"context":{"a":"` + strings.Repeat("a", 8000) + `"},"batch":[` + strings.Repeat(page+",", 270) + page + `]}`
	synctest.Test(t, func(t *testing.T) {
		n, kept := startKeeping(t, func(o *ingest.Options) { o.MaxInFlight = config.MiB })
		assert.Nil(t, n.attempt(target, zipped(batchOf("a")), "Content-Encoding", "gzip"))
		assert.Nil(t, n.attempt(target, `{"batch":[`))
		assert.Nil(t, n.attempt("/v1/batch?writeKey=unknown", batchOf("a")))
		assert.Nil(t, n.attempt(target, withLongContext), "a small body that makes megabytes")
		assert.Empty(t, kept())
		assert.Empty(t, n.Refused())
		assert.Zero(t, n.inFlight(t))

		uploads := startCrowd(n, 200, 1, "Authorization", basic("ios-key:"))
		assert.Nil(t, n.attempt(target, batchOf("a")), "with memory short")
		uploads.finish()
	})

	n, dir := start(t, disktest.New()), t.TempDir()
	testbed.WriteFile(t, dir, "same.js", "export function transformEvent(event) { return event }")
	n.reload(t, dir, "steps: [{script: same.js}]")
	assert.Nil(t, n.attempt(target, batchOf("a")), "with a script")
	n.reload(t, dir, "steps: [{campaign: true}]")
	assert.NotNil(t, n.attempt(target, batchOf("a")))
}
