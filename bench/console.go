package main

import (
	"context"
	"net/http"
	"sync"
	"time"

	"hotpath/internal/testbed"
)

var consoleBenchmarks = []benchmark{
	{"console-open", "what an open console costs ingest at full load", consoleOpen},
}

// consolePoll is what the Events page asks for every two seconds. No other page asks as much.
var consolePoll = []string{"/api/console?with=health,node,ingest", "/api/ingest/search?as=line", "/api/ingest/rejected"}

func consoleOpen(b *B) {
	open := func(b *B) float64 { return ingestWithConsoles(b, 1) }
	closed := func(b *B) float64 { return ingestWithConsoles(b, 0) }
	b.Logf("with a console open, %.3fx the events a second (median of 5 rounds)", medianRatio(b, 5, open, closed))
	// One console costs less than two runs differ by, so many show the cost more clearly.
	const many = 50
	ratio := medianRatio(b, 3, func(b *B) float64 { return ingestWithConsoles(b, many) }, closed)
	b.Logf("with %d open, %.3fx (median of 3 rounds), or %.2f%% for each", many, ratio, 100*(1-ratio)/many)
}

func ingestWithConsoles(b *B, consoles int) (eventsPerSecond float64) {
	const duration, every = 4 * time.Second, 2 * time.Second
	h := testbed.NewHotpath(b, "ingest: {sources: [{name: web, write_key: bench}]}")
	h.Command.CPUs = serverCPU
	h.Start()
	load := eventLoad(b, 1)

	ctx, cancel := context.WithCancel(context.Background())
	var tabs sync.WaitGroup
	defer tabs.Wait()
	defer cancel()
	for i := range consoles {
		tabs.Go(func() {
			for next := time.Now().Add(every * time.Duration(2*i+1) / time.Duration(2*consoles)); ; next = next.Add(every) {
				select {
				case <-time.After(time.Until(next)):
				case <-ctx.Done():
					return
				}
				for _, path := range consolePoll {
					if reply := testbed.Do(b, http.MethodGet, h.AdminURL+path, ""); reply.Status != http.StatusOK {
						b.Fatalf("%s answered %d: %s", path, reply.Status, reply.Body)
					}
				}
			}
		})
	}
	result := wrk(b, h.URL+"/v1/track", 1000, duration, load...)
	eventsPerSecond = float64(result.ok) / duration.Seconds()
	b.Logf("%2d open %8.0f events/s  p99 %7v  %d failed", consoles, eventsPerSecond, result.p99.Round(100*time.Microsecond), result.failed)
	return eventsPerSecond
}
