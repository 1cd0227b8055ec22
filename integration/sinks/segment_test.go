//go:build integration

package sinks

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// segment answers as Segment's HTTP Tracking API is documented to. Its first answer is a rate limit.
func segment(r sinktest.Request, reply http.Header) int {
	lines := r.Lines()
	switch {
	case r.Number == 1:
		reply.Set("Retry-After", "1")
		return http.StatusTooManyRequests
	case r.Header.Get("Authorization") != "Basic c2VnbWVudC1rZXk6", r.Header.Get("Content-Type") != "application/json",
		len(r.Body) > 500_000, len(lines) > 2500, slices.ContainsFunc(lines, func(l string) bool { return len(l) > 32_000 }):
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// segmentsTime is the timestamp that Segment gives an event which it receives at now.
func segmentsTime(line string, now time.Time) time.Time {
	given := gjson.Get(line, "timestamp").Time()
	if sentAt := gjson.Get(line, "sentAt"); sentAt.Exists() {
		return now.Add(-sentAt.Time().Sub(given))
	}
	return given
}

func TestSegmentGetsWhatTheArchiveDoesLessWhatIsOverItsLimit(t *testing.T) {
	t.Parallel()
	standIn := sinktest.StartReceiver(t, segment)
	h := testbed.StartHotpath(t, fmt.Sprintf(`ingest:
  sources: [{name: web, write_key: test-key}, {name: jobs, write_key: other-key}]
  sinks:
    - {name: archive, url: "file://data/events", roll_age: 100ms}
    - {name: segment-web, url: "%s/v1/batch", format: segment, required: false, filter: {sources: [web]}}`,
		strings.Replace(standIn.URL, "//", "//segment-key:@", 1)))

	// This client's clock is a day behind, and its event is a minute old.
	clock := time.Now().Add(-24 * time.Hour)
	h.Send(fmt.Sprintf(`{"type":"page","userId":"u","messageId":"skewed","timestamp":%q,"sentAt":%q}`, clock.Add(-time.Minute).Format(time.RFC3339), clock.Format(time.RFC3339)))
	h.Send(slices.Concat(sinktest.Events(3000), []string{sinktest.Event("u", "large", 40_000)}, sinktest.Events(3000))...)
	require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, h.URL+"/v1/track", `{"writeKey":"other-key","userId":"u","event":"Ran","messageId":"job"}`).Status)
	awaitDelivery(h)

	archived, forwarded := h.Archived(), standIn.Lines()
	require.Len(t, archived, 6003)
	assert.Equal(t, slices.DeleteFunc(testbed.MessageIDs(archived), func(id string) bool { return id == "large" || id == "job" }), testbed.MessageIDs(forwarded))
	assert.Equal(t, gjson.Get(archived[0], "timestamp").Time(), segmentsTime(forwarded[0], time.Now().Add(time.Hour)))
	assert.EqualValues(t, 6001, h.Metric(`hotpath_sink_delivered_events_total{sink="segment-web"`))
	assert.EqualValues(t, 1, h.Metric(`hotpath_sink_failures_total{sink="segment-web"`))
	setAside, err := filepath.Glob(filepath.Join(h.Command.Dir, "data", "set-aside", "segment-web", "*.json"))
	require.NoError(t, err)
	assert.Len(t, setAside, 1)
}
