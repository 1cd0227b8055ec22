package main

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"time"

	"hotpath/internal/events/sink/bigquery/bigquerytest"
	"hotpath/internal/testbed"
)

var bigQueryBenchmarks = []benchmark{
	{"deliver-bigquery", "memory, CPU time and load jobs for a backlog over 500 tables, on a stand-in for BigQuery", deliverBigQuery},
}

func deliverBigQuery(b *B) {
	overTables := func(rng *mathrand.Rand) string {
		return strings.Replace(warehouseEvent(rng), "Article Action ", fmt.Sprint("Action ", rng.IntN(100), " "), 1)
	}
	// Context is in two rows of each track, so these take the most memory.
	incompressible := func(rng *mathrand.Rand) string {
		var noise strings.Builder
		for range 20 {
			noise.WriteString(rand.Text())
		}
		return strings.Replace(overTables(rng), `"context":{`, `"context":{"noise":"`+noise.String()+`",`, 1)
	}
	drainToBigQuery(b, "ordinary", 1_000_000, overTables)
	drainToBigQuery(b, "incompressible", 200_000, incompressible)
}

func drainToBigQuery(b *B, kind string, events int, newEvent func(*mathrand.Rand) string) {
	server := bigquerytest.Start(b)
	server.Break(bigquerytest.Faults{ForgetsRows: true})
	h := spoolDistinctEvents(b, testbed.Build(b, "cmd/hotpath"), events, newEvent)
	h.Configure(sinkSettings(fmt.Sprintf(`url: "bigquery://%s", endpoint: %q, roll_age: 1s`, bigquerytest.Project, server.URL)))
	h.Command.Env, h.Command.CPUs = server.Env(b), serverCPU
	h.Start()
	for done := 0.0; done < float64(events); { // Each batch has the usual patience.
		before := done
		h.WaitFor("a batch", func() bool {
			time.Sleep(250 * time.Millisecond)
			done = h.Metric("hotpath_sink_delivered_events_total")
			return done > before
		})
	}
	_, peak := h.Memory()
	h.Stop()
	loaded := 0
	for _, table := range []string{"tracks", "pages", "identifies"} {
		loaded += server.Table("web", table).Count
	}
	if loaded != events {
		b.Fatalf("the tables have %d of %d events", loaded, events)
	}
	b.Logf("%d %s events in %d tables: peak %d MB, %.0f events for each second of CPU, %d loads",
		events, kind, len(server.Tables("web"))/2, peak/1e6, float64(events)/h.CPUTime().Seconds(), server.Loads())
}
