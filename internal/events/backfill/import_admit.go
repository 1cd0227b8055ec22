package backfill

import (
	"fmt"
	"time"

	"hotpath/internal/events/event"
)

// An origin says who last wrote an imported event.
type origin int

const (
	// foreign events come from elsewhere, and have met none of intake's rules.
	foreign origin = iota
	// stored events are as Hotpath gave them to a sink: from an archive or a set-aside file, whatever
	// that is called now. They are known by having a messageId, a sourceName and both times in the stored form.
	stored
	// rejected events met intake's rules before they were kept, and have been edited since.
	rejected
)

// An imported is an event on its way to the sinks. It lasts until the next is read.
type imported struct {
	// line is in the stored form, and has this source and id.
	line       event.Line
	source, id []byte
	receivedAt time.Time
	origin     origin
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
	line, reason := r.past.AppendStored(im.current.line[:0], &r.Facts)
	if reason != "" {
		im.reader.report(r.at, reason)
		return nil
	}
	im.current = imported{line: line, source: r.Source, id: r.ID, receivedAt: r.ReceivedAt, origin: originOf(r), at: r.at}
	if im.isErased(&im.current) {
		return nil
	}
	if !im.hide(&im.current) {
		im.reader.report(r.at, "the event is too large once its values are hashed")
		return nil
	}
	if im.isErased(&im.current) { // The operator may have had only a hashed id to give.
		return nil
	}
	return &im.current
}

// hide applies intake's privacy rules, and reports whether the event is still small enough.
func (im *importer) hide(e *imported) bool {
	if im.Rules == nil {
		return true
	}
	rules := im.Rules(string(e.source))
	apply := rules.ApplyAgain
	if e.origin == foreign {
		apply = rules.Apply
	}
	edited := apply(&im.edited, e.line)
	if len(edited) > max(len(e.line), event.MaxEventSize) {
		return false
	}
	e.line = append(e.line[:0], edited...)
	return true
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

func originOf(r *record) origin {
	switch {
	case r.wasRejected:
		return rejected
	case r.Stored:
		return stored
	}
	return foreign
}
