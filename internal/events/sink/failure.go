package sink

import "time"

// A Failure is Send's error when more is known than that the request failed.
type Failure struct {
	Cause Cause
	Err   error
	// RetryAfter is how long the destination has asked to be left alone.
	RetryAfter time.Duration
	// Unsent has the places in the request, in rising order, of the records that did not go through.
	// If it is empty, none did.
	Unsent []int
	// Suspects, if set, narrows the cause to these of the unsent places. They are tried again first, so
	// a sink that keeps order names only those that may overtake the rest.
	Suspects []int
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// A Cause tells the sender what to do next. For all but the first two it tries smaller requests, and
// they differ in what becomes of an event that fails by itself.
type Cause int

const (
	// Outage is no fault of the events. The sink is failing until they go through.
	Outage Cause = iota
	// Busy is a destination that throttles. It is slow and not down, as long as it takes something.
	Busy
	// TooCostly is a request that the destination lacks the time or the memory for. For one event, that is an outage.
	TooCostly
	// TooLarge is over the destination's limit. One event is set aside, unless it is of an ordinary size.
	TooLarge
	// Rejected is a request that has an event which the destination turns down. That event blocks
	// the sink, until the destination takes it or the operator skips it.
	Rejected
	// Invalid is a request that has an event which the destination will never take. That event is set aside.
	Invalid
)

// Untested is Check's error when it has found no fault, but could not have found a likely one. It says why.
type Untested string

func (u Untested) Error() string { return "not tested: " + string(u) }

// Partial is Send's error when nothing is wrong, but not every record has gone through. Each list has
// places in the request, in rising order. At least one record is not among the unsent.
type Partial struct {
	// Unsent are for the next request.
	Unsent []int
	// Withheld are those that the sink's own settings have no use for.
	Withheld []int
}

func (*Partial) Error() string { return "the request was sent in part" }
