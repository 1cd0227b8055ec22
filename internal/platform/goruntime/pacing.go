package goruntime

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// leastGarbage may always gather between collections, unless the heap itself is smaller.
const leastGarbage = 24 << 20

var pacing sync.Once

// PaceByPointers is for a server whose heap is mostly byte buffers. By default the runtime lets
// garbage grow as large as the whole heap, to pay for the next collection. But a collection costs
// only as much as the memory that holds pointers, so here garbage goes by that. A heap that is all
// pointers is collected as before. GOGC overrules it.
func PaceByPointers() {
	if os.Getenv("GOGC") == "" {
		pacing.Do(func() { pace(100) })
	}
}

// pace adjusts the collector's percentage, which is now current, and does so again after the next collection.
func pace(current int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	wanted := percentFor(samples[0].Value.Uint64(), samples[1].Value.Uint64())
	if wanted != current { // Setting it stops the world.
		debug.SetGCPercent(wanted)
	}
	runtime.AddCleanup(new(*byte), pace, wanted)
}

// percentFor is in steps of ten, so that it seldom changes.
func percentFor(live, withPointers uint64) int {
	garbage := max(leastGarbage, withPointers)
	tenths := 10 * garbage / max(live, 1)
	return 10 * int(min(max(tenths, 2), 10))
}
