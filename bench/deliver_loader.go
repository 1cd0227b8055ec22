package main

import (
	"fmt"
	"path/filepath"
	"time"

	"hotpath/internal/testbed"
)

// deliverLoader times a loader from its start until it has stopped, with every event in its archive and
// committed. An edge has filled the topic. The other side is `ingest-batch`.
func deliverLoader(b *B) {
	const events, rounds, mostMemory = 1_000_000, 3, 256_000_000
	broker, groups := startBenchKafka(b), 0
	topic := testbed.CreateTopic(b, broker.Address, "events", benchPartitions, nil)
	edge := spoolDistinctEvents(b, newBuild(b), events, distinctEvent)
	edge.Configure(sinkSettings(`url: "` + topic.URL() + `"`))
	edge.CLI("drain").Output(b)

	loader := func(b *B) float64 {
		groups++
		group := fmt.Sprint("round-", groups)
		h := testbed.NewHotpathOf(b, newBuild(b), fmt.Sprintf("ingest: {inputs: [{name: edge, url: %q, group: %s}]}", topic.URL(), group))
		h.Command.CPUs = serverCPU
		started := time.Now()
		h.Start().WaitFor("the topic to be read", func() bool {
			time.Sleep(40 * time.Millisecond) // The asking takes the server's time.
			return h.Metric("hotpath_input_read_records_total") >= events
		})
		_, peak := h.Memory()
		h.Stop()
		rate := events / time.Since(started).Seconds()
		b.Logf("%-8s %8.0f events/s  peak %3d MB", "loader", rate, peak/1e6)

		requireArchived(b, filepath.Join(h.Command.Dir, "data", "events"), events)
		if committed := topic.Committed(group); committed != events || peak >= mostMemory {
			b.Fatalf("the loader committed %d of %d records, in %d MB", committed, events, peak/1e6)
		}
		return rate
	}
	topic.Committed("first") // The broker sets up its groups' topic.
	b.Logf("%.2fx the events a second of batches over HTTP (median of %d rounds)", medianRatio(b, rounds, loader, batchShape.hotpath), rounds)
}
