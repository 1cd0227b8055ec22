package main

import (
	"time"

	"hotpath/internal/testbed"
)

// hostUpgrade gives the new process as much to take over as it can have: a full duplicate window,
// and a backlog for a sink that is down.
func hostUpgrade(b *B) {
	const upgrades, clients = 10, 16
	h, events := spoolBacklog(b, 1_000_000)
	h.Configure("ingest: {sinks: [{name: out, url: 'kafka://" + testbed.FreeAddress(b) + "/down'}, {name: archive, url: 'file://events'}]}\nshutdown_timeout: 2s")
	h.Start()
	defer h.StopServing()

	load := testbed.NewStrictLoad(b)
	for client := range clients {
		load.Events(testbed.NewClient(client%2 == 0), h.URL)
	}
	load.WaitForMore(100)
	before := load.Slowest()
	for range upgrades {
		if failure := h.Upgrade(); failure != "" {
			b.Fatalf("an upgrade failed: %s", failure)
		}
		load.WaitForMore(20)
	}
	acked, failures := load.Stop()
	if len(failures) > 0 {
		b.Fatalf("%d requests failed, the first with %s", len(failures), failures[0])
	}
	b.Logf("%d upgrades on a backlog of %d events, with %d more acknowledged and no request failed", upgrades, events, len(acked))
	b.Logf("the slowest request took %v, and %v before the first upgrade", load.Slowest().Round(time.Millisecond), before.Round(time.Millisecond))
}
