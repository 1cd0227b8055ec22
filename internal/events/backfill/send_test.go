package backfill

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/config"
)

// A sendRun is what became of one Send.
type sendRun struct {
	summary     SendSummary
	err         error
	bodies, bad []string
}

// sendTo sends text to a server that leaves each request to answer, which is given its number from 0.
func sendTo(t *testing.T, text string, o SendOptions, answer func(w http.ResponseWriter, request int, body string)) (run sendRun) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		key, _, _ := r.BasicAuth()
		assert.Equal(t, o.Key, key)
		run.bodies = append(run.bodies, string(body))
		answer(w, len(run.bodies)-1, string(body))
	}))
	defer server.Close()
	o.URL, o.Progress, o.Retrying = config.URL(server.URL), func(int) {}, func(error) {}
	o.Bad = func(at Place, reason string) { run.bad = append(run.bad, fmt.Sprintf("%d: %s", at.Line, reason)) }
	run.summary, run.err = Send(t.Context(), fromStdin(t, text), o)
	return run
}

func takeBatch(w http.ResponseWriter, _ int, _ string) { fmt.Fprint(w, `{"success":true}`) }

// numberedLines has events whose ids are their lines' numbers.
func numberedLines(count int, padding string) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"type":"page","userId":"u","messageId":"%d","p":%q}`+"\n", i+1, padding)
	}
	return lines.String()
}

func (run sendRun) inEachRequest(path string) (found []string) {
	for _, body := range run.bodies {
		found = append(found, gjson.Get(body, path).String())
	}
	return found
}

func TestAnEventIsSentSoThatTheServerKeepsItsTimeAndSource(t *testing.T) {
	const text = `{"event":"E","userId":"u","messageId":"m","sourceName":"app","writeKey":"old","sentAt":"2021-06-01T12:00:00+02:00"}
		{"type":"page","userId":"u","sourceName":"gone"}`
	run := sendTo(t, text, SendOptions{Keys: map[string]string{"app": "new"}}, takeBatch)
	require.NoError(t, run.err)
	require.Len(t, run.bodies, 1)
	assert.JSONEq(t, `{"batch":[{"type":"track","event":"E","userId":"u","messageId":"m","sourceName":"app","writeKey":"new",
		"timestamp":"2021-06-01T10:00:00.000Z"}]}`, run.bodies[0])
	assert.Equal(t, []string{`2: its sourceName "gone" is not in ingest.sources; choose one with --source`}, run.bad)
	assert.Equal(t, SendSummary{Sent: 1, Bad: 1}, run.summary)
}

func TestABatchEndsAtItsCountOrItsSize(t *testing.T) {
	run := sendTo(t, numberedLines(batchEvents+1, ""), SendOptions{Key: "k"}, takeBatch)
	assert.Equal(t, []string{fmt.Sprint(batchEvents), "1"}, run.inEachRequest("batch.#"))
	run = sendTo(t, numberedLines(3, strings.Repeat("x", batchBytes/3)), SendOptions{Key: "k"}, takeBatch)
	assert.Equal(t, []string{`["1","2"]`, `["3"]`}, run.inEachRequest("batch.#.messageId"))
}

func TestABatchThatIsTooLargeIsHalvedInOrderUntilOneEventIsToBlame(t *testing.T) {
	run := sendTo(t, numberedLines(4, ""), SendOptions{Key: "k"}, func(w http.ResponseWriter, _ int, body string) {
		if strings.Contains(body, `"2"`) {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		takeBatch(w, 0, body)
	})
	require.NoError(t, run.err)
	assert.Equal(t, []string{`["1","2","3","4"]`, `["1","2"]`, `["1"]`, `["2"]`, `["3","4"]`}, run.inEachRequest("batch.#.messageId"))
	assert.Equal(t, SendSummary{Sent: 3, Bad: 1}, run.summary)
	assert.Regexp(t, `^2: .*413`, run.bad[0])
}

func TestTheServersRejectionsAndDuplicatesAreCounted(t *testing.T) {
	run := sendTo(t, "\n"+numberedLines(3, ""), SendOptions{Key: "k"}, func(w http.ResponseWriter, _ int, _ string) {
		w.Header().Set(event.DuplicatesHeader, "1")
		fmt.Fprint(w, `{"success":true,"rejected":[{"index":2,"reason":"why"},{"index":3},{"index":-1}]}`)
	})
	assert.Equal(t, SendSummary{Sent: 2, Duplicates: 1, Bad: 1}, run.summary)
	assert.Equal(t, []string{"4: why"}, run.bad)
}

func TestAPassingFailureIsRetriedWithTheSameIDs(t *testing.T) {
	run := sendTo(t, `{"type":"page","userId":"u"}`, SendOptions{Key: "k", RetryFor: time.Hour}, func(w http.ResponseWriter, request int, _ string) {
		if request == 0 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		takeBatch(w, request, "")
	})
	assert.Equal(t, SendSummary{Sent: 1, Retries: 1}, run.summary)
	require.Len(t, run.bodies, 2)
	assert.Equal(t, run.bodies[0], run.bodies[1])
	assert.NotEmpty(t, run.inEachRequest("batch.0.messageId")[0])
}

func TestARunThatStopsSaysWhyAndFromWhichLineNothingIsSent(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusUnauthorized, `{"error":{"message":"the key is unknown"}}`, "the key is unknown"},
		{http.StatusOK, "<html>Welcome</html>", "did not answer as Hotpath does"},
		{http.StatusServiceUnavailable, "", "gave up within --retry-for"},
	} {
		text := numberedLines(3, strings.Repeat("x", batchBytes/3))
		run := sendTo(t, text, SendOptions{Key: "k", RetryFor: time.Minute}, func(w http.ResponseWriter, request int, _ string) {
			if request == 0 {
				takeBatch(w, request, "")
				return
			}
			w.Header().Set("Retry-After", "120")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		assert.ErrorContains(t, run.err, c.want)
		assert.ErrorContains(t, run.err, "all before -:3 is sent")
		assert.Equal(t, SendSummary{Sent: 2}, run.summary, c.want)
	}
}

func TestADryRunJudgesEveryEventAndSendsNone(t *testing.T) {
	run := sendTo(t, numberedLines(2, "")+numberedLines(1, strings.Repeat("x", event.MaxEventSize)), SendOptions{Key: "k", DryRun: true}, takeBatch)
	assert.Empty(t, run.bodies)
	assert.Equal(t, SendSummary{Sent: 2, Bad: 1}, run.summary)
}
