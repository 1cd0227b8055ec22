package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"hotpath/internal/testbed"
)

// collectorSettings answer a request once it is synced to the queue, which is too long to fill.
const collectorSettings = `
extensions:
  file_storage: {directory: ., fsync: true}
receivers:
  otlp: {protocols: {http: {endpoint: %q}}}
exporters:
  otlp_http:
    endpoint: %q
    sending_queue: {storage: file_storage, queue_size: 10000000}
service:
  telemetry: {logs: {level: warn}, metrics: {level: none}}
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [otlp], exporters: [otlp_http]}
`

// besideCollector takes turns with an OpenTelemetry Collector. It gets each event as the text of a log
// record, which it does not parse, and forwards its queue to a receiver on the load's core.
func besideCollector(b *B) {
	binary := filepath.Join(b.TempDir(), "collector")
	testbed.Command{Args: []string{"go", "build", "-o", binary, "."}, Dir: testbed.Path("bench/peers/collector"), Patience: 3 * testbed.BuildPatience}.Output(b)
	newBuild(b)
	pinToLoadCPU(b)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	b.Cleanup(receiver.Close)

	// The Collector syncs each request by itself, so more connections would only wait for longer.
	for _, shape := range []ingestShape{{"/v1/track", 50, 1, sampleEvents}, batchShape} {
		collector := func(b *B) float64 {
			const duration = 4 * time.Second
			dir, address := b.TempDir(), testbed.FreeAddress(b)
			settings := testbed.WriteFile(b, dir, "collector.yaml", fmt.Sprintf(collectorSettings, address, receiver.URL))
			server := testbed.Command{Args: []string{binary, "--config", settings}, Dir: dir, CPUs: serverCPU}.Serve(b, address)
			result := wrk(b, "http://"+address+"/v1/logs", shape.connections, duration, loadOfBodies(b, shape.events(), shape.perRequest, asLogRecords)...)
			_, peak := server.Memory()
			rate := float64(result.ok*shape.perRequest) / duration.Seconds()
			b.Logf("%-8s %8.0f events/s  p99 %7v  peak %3d MB  %d failed", "otelcol", rate, result.p99.Round(100*time.Microsecond), peak>>20, result.failed)
			return rate
		}
		rounds := max(1, int(*compareRounds))
		b.Logf("%.1fx the Collector's events a second, with %d to a request (median of %d rounds)", medianRatio(b, rounds, shape.hotpath, collector), shape.perRequest, rounds)
	}
}

// asLogRecords returns a request in OTLP's JSON.
func asLogRecords(events []string) string {
	records := make([]string, len(events))
	for i, event := range events {
		text, _ := json.Marshal(event) // Any string can be encoded.
		records[i] = `{"body":{"stringValue":` + string(text) + `}}`
	}
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Join(records, ",") + `]}]}]}`
}
