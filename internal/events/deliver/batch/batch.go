// Package batch cuts events into batches, as a sink's policy asks.
package batch

import (
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/step"
)

// A Batch counts the events that have been gathered. The zero Batch is empty.
type Batch struct {
	Events, Bytes int
	// First and Last are their numbers.
	First, Last uint64
	// Time is the first one's receivedAt.
	Time time.Time
	// Withheld counts the events between them that the sink's filter has left out.
	Withheld Withheld
}

// Withheld counts events by why they were left out.
type Withheld struct{ Filtered, OptedOut, NoConsent int }

// count reports whether the verdict is one of a filter's.
func (w *Withheld) count(verdict step.Verdict) bool {
	switch verdict {
	case step.Filtered:
		w.Filtered++
	case step.OptedOut:
		w.OptedOut++
	case step.NoConsent:
		w.NoConsent++
	default:
		return false
	}
	return true
}

// IsFull reports whether the batch takes nothing more.
func (b *Batch) IsFull(p *sink.Policy) bool { return b.Bytes >= p.MaxBytes }

// Count adds events that follow one another from the number first. receivedAt is the first one's.
func (b *Batch) Count(first uint64, receivedAt int64, events, bytes int) {
	if b.Events == 0 {
		b.First, b.Time = first, time.UnixMilli(receivedAt).UTC()
	}
	b.Events += events
	b.Bytes += bytes
	b.Last = first + uint64(events) - 1
}
