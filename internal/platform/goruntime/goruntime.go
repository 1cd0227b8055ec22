// Package goruntime is the one place that tunes the Go runtime. Its settings are the whole
// process's, so the parts ask here, and none undoes what another needs.
package goruntime

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

var cores = runtime.GOMAXPROCS(0)

// Cores is how many the process could use when it started, before any tuning.
func Cores() int { return cores }

var threads sync.Mutex

func raiseThreads(least int) {
	threads.Lock()
	defer threads.Unlock()
	if least > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(least)
	}
}

// KeepRunningDuringSyncs makes sure of a second thread. A goroutine in a sync keeps its own until
// the runtime notices, which takes up to 10 ms, and with only one nothing else would run meanwhile.
func KeepRunningDuringSyncs() {
	if os.Getenv("GOMAXPROCS") == "" {
		raiseThreads(2)
	}
}

// LeaveRoomForIO gives the runtime more threads than will be computing. While all its threads
// compute it polls the network only every 10 ms, whether or not they yield. A spare thread waits in
// the poller, and the kernel runs it as soon as a packet arrives.
func LeaveRoomForIO(computing int) { raiseThreads(computing + max(1, computing/4)) }

var ballast = sync.OnceValue(func() []byte { return make([]byte, 16<<20) })

// SetLeastHeap holds memory that is never touched, which lets as much more garbage gather between
// collections. The runtime has no setting for a least heap, and a proxy keeps so little that it
// would collect after every few hundred requests.
func SetLeastHeap() { ballast() }

// CollectRarely is for a command whose heap is small and whose garbage is plentiful, and in whose
// results each collection would show.
func CollectRarely() { debug.SetGCPercent(400) }

// LimitMemory is for a command that holds large buffers and promises a bound. The runtime then
// collects early instead of letting the heap double. GOMEMLIMIT overrules it.
func LimitMemory(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}

// ReturnMemory gives the system back what a spike took. Left to itself, the runtime takes minutes
// to do so. It costs two collections, so no request may wait for it.
func ReturnMemory() {
	runtime.GC() // A sync.Pool lets go of its buffers only in the second collection.
	debug.FreeOSMemory()
}
