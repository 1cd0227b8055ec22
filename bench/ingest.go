package main

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"

	"hotpath/internal/testbed"
)

var ingestBenchmarks = []benchmark{
	{"ingest-single", "durable events a second, one to a request, beside Node", singleShape.compare},
	{"ingest-batch", "durable events a second, in batches of 100, beside Node", batchShape.compare},
	{"ingest-mixed", "the same with 60 kinds of event, which compress less well", mixedShape.compare},
	{"ingest-limit-single", "single events a CPU-second, side by side with a C server that only appends, syncs and answers", singleShape.besideLimit},
	{"ingest-limit-mixed", "the same with mixed batches", mixedShape.besideLimit},
	{"ingest-connections", "single events on 1, 50, 500 and 1,000 connections, and with both cores", ingestByConnections},
	{"ingest-collector", "single events and batches, beside an OpenTelemetry Collector with a synced queue", besideCollector},
}

const plainIngest = "ingest: {sources: [{name: web, write_key: bench}]}"

var (
	singleShape = ingestShape{"/v1/track", 1000, 1, sampleEvents}
	batchShape  = ingestShape{"/v1/batch", 50, 100, sampleEvents}
	mixedShape  = ingestShape{"/v1/batch", 50, 100, mixedEvents}
)

type ingestShape struct {
	path                    string
	connections, perRequest int
	events                  func() []string
}

func (s ingestShape) compare(b *B) {
	rounds := max(1, int(*compareRounds))
	b.Logf("%.2fx Node's events a second (median of %d rounds)", medianRatio(b, rounds, s.hotpath, s.node), rounds)
}

func (s ingestShape) hotpath(b *B) float64 {
	h := testbed.NewHotpathOf(b, newBuild(b), plainIngest)
	h.Command.CPUs = serverCPU
	acked, rate := s.load(b, "hotpath", h.Start().Process, h.URL)
	text := requireArchived(b, filepath.Join(h.Command.Dir, "data", "events"), acked)
	b.Logf("%-8s its spool takes %.2f of the events' size", "", float64(spoolSize(b, h))/float64(text))
	return rate
}

// requireArchived fails if the archive in dir has fewer events than were acknowledged. It returns their size.
func requireArchived(b *B, dir string, acked int) (text int) {
	archived := 0
	for _, name := range testbed.ArchiveFiles(dir) {
		file, err := os.ReadFile(name)
		testbed.Must(b, err)
		unpacked, err := gzip.NewReader(bytes.NewReader(file))
		testbed.Must(b, err)
		lines := bufio.NewScanner(unpacked)
		for lines.Scan() {
			archived++
			text += len(lines.Bytes())
		}
		testbed.Must(b, lines.Err())
	}
	if archived < acked {
		b.Fatalf("%d events were acknowledged, and only %d archived", acked, archived)
	}
	return text
}

func spoolSize(b *B, h *testbed.Hotpath) (bytes int64) {
	segments, err := filepath.Glob(filepath.Join(h.Command.Dir, "data", "spool", "*.seg"))
	testbed.Must(b, err)
	for _, name := range segments {
		info, err := os.Stat(name)
		testbed.Must(b, err)
		bytes += info.Size()
	}
	return bytes
}

func (s ingestShape) node(b *B) float64 {
	address := testbed.FreeAddress(b)
	args := []string{testbed.Tool(b, "node"), testbed.Path("bench/peers/ingest.mjs"), testbed.Port(address)}
	_, rate := s.load(b, "node", testbed.Command{Args: args, Dir: b.TempDir(), CPUs: serverCPU}.Serve(b, address), "http://"+address)
	return rate
}

// load counts the time to stop as well, since that is when Hotpath archives what it has not yet.
func (s ingestShape) load(b *B, name string, server *testbed.Process, url string) (events int, perSecond float64) {
	const duration = 4 * time.Second
	result := wrk(b, url+s.path, s.connections, duration, loadOf(b, s.events(), s.perRequest)...)
	_, peak := server.Memory()
	stopping := time.Now()
	server.Stop()
	events = result.ok * s.perRequest
	perSecond = float64(events) / (duration + time.Since(stopping)).Seconds()
	b.Logf("%-8s %8.0f events/s  p99 %7v  peak %3d MB  %d failed", name, perSecond, result.p99.Round(100*time.Microsecond), peak>>20, result.failed)
	return events, perSecond
}
