package goruntime

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGarbageGoesByTheMemoryThatHoldsPointers(t *testing.T) {
	const mb = 1 << 20
	assert.Equal(t, 100, percentFor(0, 0))
	assert.Equal(t, 100, percentFor(20*mb, mb), "a small heap")
	assert.Equal(t, 50, percentFor(48*mb, mb))
	assert.Equal(t, 20, percentFor(4000*mb, mb), "a heap of buffers")
	assert.Equal(t, 100, percentFor(4000*mb, 4000*mb), "a heap of pointers")
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	PaceByPointers()
	settlesAt := func(want uint64) {
		require.Eventually(t, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return percent[0].Value.Uint64() == want
		}, time.Minute, time.Millisecond)
	}
	buffer := make([]byte, 200<<20)
	settlesAt(20)
	runtime.KeepAlive(buffer)
	settlesAt(100)
}
