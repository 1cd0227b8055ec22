package lake_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/table"
	"hotpath/internal/testbed"
)

// noise is text that hardly shrinks.
func noise(random *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = byte(']' + random.IntN(34))
		if random.IntN(8) < 5 {
			text[i] = byte('#' + random.IntN(57))
		}
	}
	return string(text)
}

// absorbingClickHouse has the table, and takes every insert.
func absorbingClickHouse(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.HasPrefix(string(body), "SELECT name FROM system.columns") {
			for _, column := range table.Columns {
				fmt.Fprintf(w, `{"name":%q}`, column.Name)
			}
		}
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "http", "clickhouse", 1)
}

func TestEventsThatDoNotShrinkKeepEverySinkUnder256MB(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	random := rand.New(rand.NewPCG(1, 2))
	text := noise(random, 8<<20)
	for name, sink := range map[string]string{
		"Parquet":    `url: "file://lake", format: parquet`,
		"JSON Lines": `url: "file://lake"`,
		"ClickHouse": `url: "` + absorbingClickHouse(t) + `"`,
	} {
		t.Run(name, func(t *testing.T) {
			h := testbed.StartHotpath(t, "ingest: {sources: [{name: web, write_key: test-key}], sinks: [{name: lake, "+sink+"}]}")
			// Each column has its turn, since each has buffers of its own.
			columns := []string{"properties", "traits", "context", "integrations", "other"}
			const eventsEach, size = 70, 700_000
			for _, column := range columns {
				for range eventsEach {
					start := random.IntN(len(text) - size)
					h.Send(`{"type":"page","userId":"u","` + column + `":{"v":"` + text[start:start+size] + `"}}`)
				}
			}
			require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, h.AdminURL+"/api/sinks/lake/flush", "").Status)

			assert.EqualValues(t, len(columns)*eventsEach, h.Metric("hotpath_sink_delivered_events_total"))
			_, peak := h.Memory()
			t.Log("peak MiB:", peak>>20)
			assert.Less(t, peak, int64(256_000_000))
		})
	}
}
