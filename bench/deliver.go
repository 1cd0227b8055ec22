package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hotpath/internal/testbed"
)

var deliverBenchmarks = []benchmark{
	{"deliver-backlog", "memory and time to start, on backlogs of 250,000 and 2.5 million events", deliverBacklog},
	{"deliver-kafka", "events a second from the spool to Kafka, beside a bare franz-go producer", deliverKafka},
	{"deliver-loader", "events a second from Kafka into an archive, beside batches over HTTP", deliverLoader},
	{"deliver-kinesis", "latency and delivered events, beside Node awaiting one PutRecord a request", deliverKinesis},
}

func sinkSettings(sink string) string {
	return "ingest: {sources: [{name: web, write_key: bench}], sinks: [{name: out, " + sink + "}]}"
}

// spoolBacklog leaves a stopped server with that many events, rounded up, waiting for the sink "out".
func spoolBacklog(b *B, least int) (h *testbed.Hotpath, events int) {
	const perRequest = 2000
	rng, sample := rand.New(rand.NewPCG(1, 2)), make([]string, perRequest)
	for i := range sample {
		sample[i] = sampleEvent(rng, idSlot)
	}
	body := `{"writeKey":"bench","batch":[` + strings.Join(sample, ",") + "]}"
	h = testbed.StartHotpath(b, "shutdown_timeout: 200ms\n"+sinkSettings(`url: "kafka://`+testbed.FreeAddress(b)+`/down"`))
	for ; events < least; events += perRequest {
		if r := testbed.Do(b, http.MethodPost, h.URL+"/v1/batch", strings.ReplaceAll(body, idSlot, fmt.Sprintf("%08x", events))); r.Status != http.StatusOK {
			b.Fatalf("a batch got %d %s", r.Status, r.Body)
		}
	}
	h.Stop()
	return h, events
}

// spoolDistinctEvents is spoolBacklog without its sample that repeats, which zstd's long window would
// find and gzip's would not.
func spoolDistinctEvents(b *B, binary string, events int, newEvent func(*rand.Rand) string) *testbed.Hotpath {
	rng, batch := rand.New(rand.NewPCG(1, 2)), make([]string, 2000)
	h := testbed.NewHotpathOf(b, binary, "shutdown_timeout: 200ms\n"+sinkSettings(`url: "kafka://`+testbed.FreeAddress(b)+`/down"`)).Start()
	for range events / len(batch) {
		for i := range batch {
			batch[i] = newEvent(rng)
		}
		body := `{"writeKey":"bench","batch":[` + strings.Join(batch, ",") + "]}"
		if r := testbed.Do(b, http.MethodPost, h.URL+"/v1/batch", body); r.Status != http.StatusOK {
			b.Fatalf("a batch got %d %s", r.Status, r.Body)
		}
	}
	h.Stop()
	return h
}

func distinctEvent(rng *rand.Rand) string { return sampleEvent(rng, fmt.Sprintf("%08x", rng.Uint32())) }

// awaitDrained asks seldom, since the asking takes the server's time.
func awaitDrained(h *testbed.Hotpath) {
	h.WaitFor("the backlog to drain", func() bool {
		time.Sleep(20 * time.Millisecond)
		return h.Metric("hotpath_sink_backlog_events") == 0
	})
}

func deliverBacklog(b *B) {
	broker := startBenchKafka(b)
	for _, least := range []int{250_000, 2_500_000} {
		scoped(b, func(b *B) bool {
			h, events := spoolBacklog(b, least)
			size := float64(spoolSize(b, h))
			topic := testbed.CreateTopic(b, broker.Address, fmt.Sprint("backlog-", events), benchPartitions, nil)
			h.Configure(sinkSettings(`url: "` + topic.URL() + `"`))
			h.Command.CPUs = serverCPU

			started := time.Now()
			if r := testbed.Do(b, http.MethodPost, h.Start().URL+"/v1/track", `{"writeKey":"bench","userId":"u","event":"First"}`); r.Status != http.StatusOK {
				b.Fatalf("the first event got %d %s", r.Status, r.Body)
			}
			first := time.Since(started)
			awaitDrained(h)
			drained := time.Since(started)
			_, peak := h.Memory()
			if got := topic.Count(); got != events+1 {
				b.Fatalf("the topic has %d of %d events", got, events+1)
			}
			b.Logf("%4.0f MB, %7d events: first 200 after %v, drained after %v, peak %d MB",
				size/1e6, events, first.Round(time.Millisecond), drained.Round(100*time.Millisecond), peak/1e6)
			return true
		})
	}
}

// copyData gives a new server another's binary, and a copy of its data folder.
func copyData(b *B, from *testbed.Hotpath, settings string) *testbed.Hotpath {
	h := testbed.NewHotpathOf(b, from.Command.Args[0], settings)
	testbed.Must(b, os.CopyFS(filepath.Join(h.Command.Dir, "data"), os.DirFS(filepath.Join(from.Command.Dir, "data"))))
	testbed.Command{Args: []string{testbed.Tool(b, "sync")}}.Output(b) // or the writing would fall in the measurement
	return h
}
