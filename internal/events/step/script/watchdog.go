package script

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// overrun is how long a script may be past its time before the watchdog steps in. A shorter wait would
// often take a busy machine for a slow script.
const overrun = 150 * time.Millisecond

const lookEvery = 50 * time.Millisecond

// A watchdog makes an engine look at the clock. By itself QuickJS does so once in 10,000 calls and
// jumps, so a loop around a slow built-in, such as repeat or indexOf on long text, would run for a minute.
type watchdog struct {
	timer *time.Timer
	// countdown is QuickJS's count of those calls and jumps, in memory that goes with the engine.
	countdown *int32

	mu sync.Mutex
	// due is when to step in, and zero between runs.
	due time.Time
	// isSet says that the timer will fire. Setting it for each event would wake a thread each time.
	isSet bool
}

func newWatchdog(vm *quickjs.VM) *watchdog {
	// The library has no method for this. If a later version renames the field, every test here fails.
	address := reflect.ValueOf(vm).Elem().FieldByName("cContext").Uint()
	context := (*libquickjs.TJSContext)(unsafe.Add(nil, address))
	w := &watchdog{countdown: &context.Finterrupt_counter}
	w.timer = time.AfterFunc(time.Hour, w.look)
	w.timer.Stop()
	return w
}

func (w *watchdog) start(deadline time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = deadline.Add(overrun)
	if !w.isSet {
		w.isSet = true
		w.timer.Reset(lookEvery)
	}
}

// stop must come before the engine is closed.
func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = time.Time{}
}

// look goes on while the script does, since the engine's own count may write over the zero.
func (w *watchdog) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isSet = !w.due.IsZero()
	if !w.isSet {
		return
	}
	if time.Now().After(w.due) {
		atomic.StoreInt32(w.countdown, 0)
	}
	w.timer.Reset(lookEvery)
}
