//go:build integration

package sdk_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/analytics-go/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// outageLength is far beyond the clock_tolerance of this test, so a wait could pass for a wrong clock.
const outageLength = time.Second

// withOutage answers each SDK's uploads with 503 for outageLength, from its first.
func withOutage(next http.Handler) http.Handler {
	var firstSeen sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			first, _ := firstSeen.LoadOrStore(r.UserAgent(), time.Now())
			if time.Since(first.(time.Time)) < outageLength {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// Most of its time is idle: the Java SDK waits 15 to 30 s before its first retry, and has no setting for that.
func TestEventsThatWaitOutAnOutageKeepTheirTimes(t *testing.T) {
	t.Parallel()
	const count = 30
	h := testbed.NewHotpath(t, "ingest: {clock_tolerance: 100ms}")
	h.Command.Env = []string{"HOTPATH_WRITE_KEYS=go=go-key java=java-key kotlin=kotlin-key"}
	h.Start()
	front := endTLS(t, h, withOutage)

	started := time.Now().Truncate(time.Millisecond)
	jvm := startJVM(t, front, count)
	client, err := analytics.NewWithConfig("go-key", analytics.Config{Endpoint: front.URL, Transport: front.Client().Transport, BatchSize: count})
	require.NoError(t, err)
	for n := range count {
		require.NoError(t, client.Enqueue(analytics.Track{UserId: "u1", Event: "Counted", Properties: analytics.Properties{"n": n, "note": "héllo 😀"}}))
	}
	jvm.WaitFor("every event", func() bool { return h.Metric(`hotpath_ingest_events_total{outcome="stored"`) >= 3*count })
	require.NoError(t, client.Close())
	require.Zero(t, h.Stop())

	sums, waited := map[string]int{}, map[string]bool{}
	for _, line := range h.Archived() {
		e := gjson.Parse(line)
		source, happened := e.Get("sourceName").Str, e.Get("timestamp").Time()
		assert.Equal(t, e.Get("originalTimestamp").Time().UnixMilli(), happened.UnixMilli(), line)
		assert.WithinRange(t, happened, started, e.Get("receivedAt").Time(), line)
		assert.Equal(t, "héllo 😀", e.Get("properties.note").Str)
		assert.False(t, e.Get("context.ip").Exists(), "a server's address is not its user's: %s", line)
		sums[source] += 1 + int(e.Get("properties.n").Int())
		if e.Get("receivedAt").Time().Sub(e.Get("sentAt").Time()) >= outageLength {
			waited[source] = true
		}
	}
	const sum = count * (count + 1) / 2
	assert.Equal(t, map[string]int{"go": sum, "java": sum, "kotlin": sum}, sums)
	assert.Equal(t, map[string]bool{"go": true, "java": true, "kotlin": true}, waited, "each left sentAt as it was before the outage")
}

// startJVM runs the Java and Kotlin SDKs, which trust only the front, and can resolve no name but localhost.
func startJVM(t *testing.T, front *httptest.Server, count int) *testbed.Process {
	dir := t.TempDir()
	cert := testbed.WriteFile(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	trust := filepath.Join(dir, "trust.p12")
	testbed.Command{Args: []string{testbed.Tool(t, "keytool"), "-importcert", "-noprompt", "-file", cert, "-keystore", trust, "-storepass", "public"}}.Output(t)
	return testbed.Command{Args: []string{
		testbed.Tool(t, "java"), "-XX:TieredStopAtLevel=1", "-cp", testbed.Path(".tools/jvm-sdks/*"),
		"-Djavax.net.ssl.trustStore=" + trust, "-Djavax.net.ssl.trustStorePassword=public",
		"-Djdk.net.hosts.file=" + testbed.WriteFile(t, dir, "hosts", "127.0.0.1 localhost\n"),
		"testdata/Send.java", front.Listener.Addr().String(), strconv.Itoa(count),
	}}.Start(t)
}
