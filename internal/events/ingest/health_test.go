package ingest_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/health/healthtest"
)

func TestInvalidEventsAreJudgedByTheirShare(t *testing.T) {
	n := start(t, disktest.New())
	for i := range 30 {
		require.Equal(t, http.StatusOK, n.send(fmt.Sprint(i)))
	}
	for _, step := range []struct {
		more  int
		level string
	}{{1, "note"}, {1, "warning"}, {30, "failing"}} {
		for range step.more {
			require.Equal(t, http.StatusOK, n.post("/v1/batch?writeKey=key", `{"batch":[{"type":"track"}]}`).Status)
		}
		assert.Contains(t, healthtest.Findings(n.Assess), step.level+" EventsRejected default")
	}
}

func TestAPublicListenerWithoutKeysIsFailing(t *testing.T) {
	n := start(t, disktest.New(), func(o *ingest.Options) { o.Loopback = false })
	assert.Equal(t, []string{"failing SpoolRefusing"}, healthtest.Findings(n.Assess))
}

func TestSendersThatLeaveNoRejectedEventAreFound(t *testing.T) {
	n := start(t, disktest.New(), func(o *ingest.Options) { o.Sources = []ingest.Source{{Name: "web", WriteKey: "key"}} })
	require.Equal(t, http.StatusBadRequest, n.post("/v1/batch", "not gzip", "Content-Encoding", "gzip").Status)
	require.Equal(t, http.StatusNotFound, n.post("/analytics.js/v1/key/analytics.min.js", "").Status)
	assert.Equal(t, []string{"warning EventsRefused snippet", "warning EventsRefused unreadable"}, healthtest.Findings(n.Assess))
}
