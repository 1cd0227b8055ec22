package backfill

import (
	"cmp"
	"fmt"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/events/table"
)

// An imported is an event on its way to the sinks. It lasts until the next is read.
type imported struct {
	// line is in the stored form, and has this source and id.
	line       event.Line
	source, id []byte
	receivedAt time.Time
	at         Place
}

const reasonOutgrown = "the event is too large once its values are hashed"

// admit is where every imported event is judged, before any sink sees it. It returns what the steps
// have made of it, and counts or reports one that is left out. The reader has applied intake's checks.
func (im *importer) admit(r *record) []imported {
	if reason := timeFault(r); reason != "" {
		im.reader.report(r.at, reason)
		return nil
	}
	if !im.within.has(r.ReceivedAt) {
		im.summary.OutOfRange++
		return nil
	}
	line, reason := r.stored(im.line[:0], im.Source)
	if reason != "" {
		im.reader.report(r.at, reason)
		return nil
	}
	im.line = line

	e := &im.event
	e.Reset(line, r.ReceivedAt.UnixMilli())
	e.MayBeHashed, e.SkipsSteps = r.hasMetRules(), r.hasPassedSteps()
	switch im.chains.of(r.Source).Run(e) {
	case step.Pass:
		return im.passed(r)
	case step.TooLarge:
		im.reader.report(r.at, reasonOutgrown)
	case step.Blocked:
		im.reader.report(r.at, "the event is blocked: "+e.BlockReason())
	case step.Discarded:
		im.summary.Discarded++
	default:
		im.summary.Erased++
	}
	return nil
}

// passed lists the events that have come out of the chain.
func (im *importer) passed(r *record) []imported {
	e := &im.event
	one := imported{line: e.Line, source: r.Source, id: r.ID, receivedAt: r.ReceivedAt, at: r.at}
	im.current = append(im.current[:0], one)
	if !e.IsSplit() {
		return im.current
	}
	for _, one.line = range e.Extra() {
		im.current = append(im.current, one)
	}
	for i := range im.current {
		_, im.current[i].id = im.current[i].line.Identity()
	}
	return im.current
}

// stored appends the event in the stored form, or says why it has none. source is for one that names none.
func (r *record) stored(buffer []byte, source string) (_ event.Line, reason string) {
	if len(r.Source) == 0 && source == "" {
		return nil, "the event has no sourceName; give one with --source"
	}
	if len(r.Source) == 0 {
		r.Source = []byte(source)
	}
	if len(r.ID) == 0 {
		r.ID = []byte(r.newID())
	}
	return r.past.AppendStored(buffer, &r.Facts)
}

// hasMetRules is true of what Hotpath has stored or rejected, wherever it has been since.
func (r *record) hasMetRules() bool { return r.Stored || r.wasRejected }

// hasPassedSteps is true of what Hotpath has stored, unless it was blocked.
func (r *record) hasPassedSteps() bool { return r.Stored && !r.wasRejected && !r.Blocked }

// sourceChains keeps the last source's chain, since most events have the same.
type sourceChains struct {
	make   func(source string, list *erased.List) step.Chain
	erased *erased.List
	source string
	chain  step.Chain
}

func (c *sourceChains) of(source []byte) step.Chain {
	if string(source) != c.source {
		c.source = string(source)
		c.chain = c.make(c.source, c.erased)
	}
	return c.chain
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
	case r.ReceivedAt.UnixMilli() > table.LastMillis:
		return fmt.Sprintf("the event would count as received at %s, which is after %d; give it a true receivedAt", r.ReceivedAt.Format(time.RFC3339), table.LastYear)
	}
	return ""
}

// storedNow is stored for a command that writes nothing. An event without a time has just arrived, and
// source, if it is set, overrides the event's own.
func (r *record) storedNow(dst []byte, source, defaultSource string) (_ event.Line, reason string) {
	if !r.HasTime {
		r.Timestamp, r.ReceivedAt = time.Now(), time.Now()
	}
	if source != "" {
		r.Source = nil
	}
	return r.stored(dst, cmp.Or(source, defaultSource))
}
