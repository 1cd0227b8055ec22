package deliver

import (
	"errors"
	"fmt"
)

// The reasons for which a [Service] turns down a request, for errors.Is.
var (
	ErrUnknownSink     = errors.New("unknown sink")
	ErrStopping        = errors.New("the server is shutting down")
	ErrReplayRunning   = errors.New("a replay is running")
	ErrNoReplay        = errors.New("no replay is running")
	ErrNotBlocked      = errors.New("the sink is not blocked")
	ErrStillConfigured = errors.New("the sink is still configured")
)

// explain returns an error that is a `reason`, and has a text of its own.
func explain(reason error, format string, args ...any) error {
	return &explained{reason, fmt.Sprintf(format, args...)}
}

type explained struct {
	reason error
	text   string
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.reason }
