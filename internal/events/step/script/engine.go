package script

import (
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"modernc.org/quickjs"
)

// The limits of a script.
const (
	maxLoadTime = 5 * time.Second
	maxMemory   = 16 << 20
	maxCalls    = 1000
)

// maxTime is for one event. Tests raise it, so that their results do not depend on the machine.
var maxTime = 50 * time.Millisecond

var (
	errTime      = fmt.Errorf("the script took over %v", maxTime)
	errMemory    = fmt.Errorf("the script needed over %d MiB", maxMemory>>20)
	errEngine    = errors.New("the JavaScript engine failed")
	errNoHandler = errors.New("defines neither transformEvent nor any of onTrack, onIdentify, onPage, onScreen, onGroup and onAlias")
)

//go:embed harness.js
var harness string

// An engine is one copy of a script, for one goroutine at a time.
type engine struct {
	realm
	watchdog *watchdog
	cleanup  runtime.Cleanup
}

// A realm is the part of an engine that Go's collector does not free.
type realm struct {
	vm *quickjs.VM
	// functions are the harness's, by name.
	functions map[string]*quickjs.Value
}

func (r realm) close() {
	for _, function := range r.functions {
		function.Free()
	}
	_ = r.vm.Close() // It has no error to give.
}

// newEngine runs the script's top level. The engine has no module loader, and so no way to a file.
func newEngine(source string) (*engine, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, err
	}
	vm.SetMemoryLimit(maxMemory)
	vm.SetMaxStackSize(maxCalls)
	e := &engine{realm: realm{vm, map[string]*quickjs.Value{}}, watchdog: newWatchdog(vm)}
	e.cleanup = runtime.AddCleanup(e, realm.close, e.realm)
	if err := e.load(source); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *engine) close() {
	e.cleanup.Stop()
	e.realm.close()
}

func (e *engine) load(source string) error {
	e.allow(maxLoadTime)
	e.watchdog.start(time.Now().Add(maxLoadTime))
	defer e.watchdog.stop()
	if err := e.loadHarness(); err != nil {
		return err
	}
	// Segment's scripts are plain and need not be strict, while RudderStack's are modules.
	mode := quickjs.EvalGlobal
	if _, err := e.vm.Compile(source, mode); err != nil {
		mode = quickjs.EvalModule
	}
	if _, err := e.vm.Compile(source, mode); err != nil {
		return err
	}
	result, err := e.vm.EvalValue(source+epilogue(), mode)
	if err != nil {
		return err
	}
	defer result.Free()
	if _, err := e.call("watch", result); err != nil { // A module's value is a promise.
		return err
	}
	if _, err := e.vm.ExecutePendingJobs(); err != nil {
		return err
	}
	hasHandler, err := e.call("loaded")
	if err == nil && hasHandler != true {
		return errNoHandler
	}
	return err
}

// loadHarness goes through eval, so that a stack tells the harness's lines from the script's.
func (e *engine) loadHarness() error {
	exports, err := e.vm.CallValue("eval", harness)
	if err != nil {
		return err
	}
	defer exports.Free()
	for _, name := range []string{"watch", "loaded", "start", "finish"} {
		atom, err := e.vm.NewAtom(name)
		if err != nil {
			return err
		}
		function, err := exports.GetPropertyValue(atom)
		if err != nil {
			return err
		}
		e.functions[name] = &function
	}
	return nil
}

// epilogue follows the script, and hands its functions to the harness, whether they are exported or not.
func epilogue() string {
	var found strings.Builder
	for name := range strings.FieldsSeq("transformEvent onTrack onIdentify onPage onScreen onGroup onAlias") {
		fmt.Fprintf(&found, "%s: typeof %[1]s === 'function' ? %[1]s : undefined,", name)
	}
	return "\n;__handlers({" + found.String() + "})"
}

func (e *engine) call(name string, args ...any) (any, error) {
	return e.functions[name].Call(quickjs.UndefinedValue, args...)
}

// allow sets the time for each later call. To the library, zero would mean no limit.
func (e *engine) allow(limit time.Duration) {
	_ = e.vm.SetEvalTimeout(max(limit, 1)) // It has no error to give.
}

// run returns what the script makes of an event, as JSON Lines. An error is a *quickjs.Error for
// what the script has thrown. After any other, the engine is only fit to be closed.
func (e *engine) run(event []byte) (events string, err error) {
	defer func() {
		if recover() != nil {
			err = errEngine
		}
	}()
	deadline := time.Now().Add(maxTime)
	e.allow(maxTime)
	e.watchdog.start(deadline)
	defer e.watchdog.stop()
	result, err := e.call("start", string(event))

	// Whatever the script has left to do is on this event's time, and not on the next one's.
	e.allow(time.Until(deadline))
	if _, jobErr := e.vm.ExecutePendingJobs(); jobErr != nil {
		return "", limitReached(jobErr, deadline, errEngine)
	}
	if err == nil && result == nil {
		result, err = e.call("finish")
	}
	if err != nil {
		return "", limitReached(err, deadline, err)
	}
	events, isText := result.(string)
	if !isText {
		return "", errEngine
	}
	return events, nil
}

// limitReached returns the limit that is behind an error, if one is.
func limitReached(err error, deadline time.Time, otherwise error) error {
	switch err.Error() {
	case "InternalError: out of memory", "null": // It throws null if there is no room for an error.
		return errMemory
	}
	if time.Now().After(deadline) {
		return errTime
	}
	return otherwise
}
