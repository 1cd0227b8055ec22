package backfill

import (
	"fmt"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
)

// An imported is an event on its way to the sinks. It lasts until the next is read.
type imported struct {
	// line is in the stored form, and has this source and id.
	line       event.Line
	source, id []byte
	receivedAt time.Time
	at         Place
}

// admit is where every imported event is judged, before any sink sees it. It returns nil for one
// that is left out, which it has counted or reported. The reader has applied intake's checks.
func (im *importer) admit(r *record) *imported {
	if reason := timeFault(r); reason != "" {
		im.reader.report(r.at, reason)
		return nil
	}
	if !im.within.has(r.ReceivedAt) {
		im.summary.OutOfRange++
		return nil
	}
	if len(r.Source) == 0 && im.Source == "" {
		im.reader.report(r.at, "the event has no sourceName; give one with --source")
		return nil
	}
	if len(r.Source) == 0 {
		r.Source = []byte(im.Source)
	}
	if len(r.ID) == 0 {
		r.ID = []byte(r.newID())
	}
	line, reason := r.past.AppendStored(im.line[:0], &r.Facts)
	if reason != "" {
		im.reader.report(r.at, reason)
		return nil
	}
	im.line = line

	e := &im.event
	e.Reset(line, r.ReceivedAt.UnixMilli())
	// What Hotpath has stored or rejected has met intake's rules, wherever it has been since.
	e.MayBeHashed = r.Stored || r.wasRejected
	switch im.intakeChain(r.Source).Run(e) {
	case step.Pass:
		im.current = imported{line: e.Line, source: r.Source, id: r.ID, receivedAt: r.ReceivedAt, at: r.at}
		return &im.current
	case step.TooLarge:
		im.reader.report(r.at, "the event is too large once its values are hashed")
	default:
		im.summary.Erased++
	}
	return nil
}

// intakeChain keeps the last source's, since most events have the same.
func (im *importer) intakeChain(source []byte) step.Chain {
	if string(source) != im.chainSource {
		im.chainSource = string(source)
		im.chain = im.Intake(im.chainSource, im.erased)
	}
	return im.chain
}

// timeFault says why an event has no place in history, or is "".
func timeFault(r *record) string {
	switch {
	case r.BadReceivedAt != "":
		return r.BadReceivedAt
	case !r.HasTime:
		return "the event has no time: it needs a timestamp, receivedAt, originalTimestamp or sentAt"
	case r.ReceivedAt.Unix() < 0:
		return fmt.Sprintf("the event's only time is %s, which is before 1970; give it a receivedAt", r.ReceivedAt.Format(time.RFC3339))
	}
	return ""
}
