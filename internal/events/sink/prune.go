package sink

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// A Pruner is a sink from which events can be deleted by time, source and name. Every [Eraser] is one.
// Profiles, such as a warehouse's users, are not events, and stay.
type Pruner interface {
	// Prune deletes the events that meet the conditions, which are never empty. It drops whole files where
	// it can. If it is killed, every other event is still there, and a second run deletes the rest. After
	// an error, the result has what is done.
	Prune(ctx context.Context, c Conditions) (Erasure, error)
	// CountPrunable returns what Prune would, and changes nothing.
	CountPrunable(ctx context.Context, c Conditions) (Erasure, error)
}

// Conditions say which events to prune. An event must meet each one that is set.
type Conditions struct {
	// Since and Until bound receivedAt, in whole milliseconds. Since is inclusive, and Until is not. An
	// event with no receivedAt meets neither.
	Since, Until time.Time
	// Sources has values of sourceName.
	Sources []string
	// Events has exact names: a track's event, or a page's or screen's name. No other type has one.
	Events []string
}

// IsEmpty reports whether every event would meet the conditions.
func (c *Conditions) IsEmpty() bool { return !c.HasPeriod() && c.IsOnlyPeriod() }

// HasPeriod reports whether Since or Until is set.
func (c *Conditions) HasPeriod() bool { return !c.Since.IsZero() || !c.Until.IsZero() }

// IsOnlyPeriod reports whether receivedAt alone decides.
func (c *Conditions) IsOnlyPeriod() bool { return len(c.Sources) == 0 && len(c.Events) == 0 }

// Overlaps reports whether some time from first to last, both inclusive, is in the period. If none is,
// a file with those bounds need not be read.
func (c *Conditions) Overlaps(first, last time.Time) bool {
	return (c.Since.IsZero() || !last.Before(c.Since)) && (c.Until.IsZero() || first.Before(c.Until))
}

// Covers reports whether every event received from first to last, both inclusive, meets the conditions.
// If so, a file with those bounds can be dropped whole.
func (c *Conditions) Covers(first, last time.Time) bool {
	return c.IsOnlyPeriod() && c.Overlaps(first, first) && c.Overlaps(last, last)
}

// Match reports whether an event meets the conditions.
func (c *Conditions) Match(line event.Line) bool {
	if len(c.Sources) > 0 && !slices.Contains(c.Sources, line.Source()) {
		return false
	}
	if len(c.Events) > 0 {
		if _, name := line.TypeAndName(); name == nil || !slices.Contains(c.Events, string(name)) {
			return false
		}
	}
	if !c.HasPeriod() {
		return true
	}
	at, err := time.Parse(time.RFC3339, gjson.GetBytes(line, "receivedAt").Str)
	return err == nil && c.Overlaps(at, at)
}
