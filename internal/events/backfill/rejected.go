package backfill

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hotpath/internal/events/event"
	rejectedlog "hotpath/internal/events/ingest/rejected"
	"hotpath/internal/platform/route"
)

// restoreRejected emits what intake would have stored, had the request been as it is now mended.
func (r *reader) restoreRejected(record []byte) error {
	kept, err := rejectedlog.Parse(record)
	if err != nil {
		return r.cannotRestore(err)
	}
	events, stillRejected, err := r.rebuild(&kept)
	if err != nil {
		return r.cannotRestore(err)
	}
	source := string(route.Marshal(kept.SourceName))
	for _, e := range events {
		line := with(e.Line, "sourceName", source)
		if e.ID == nil { // Intake has made one up, which would differ in the next run.
			line = line.AppendWithout(nil, "messageId")
		}
		if err := r.scanAndEmit(line, true); err != nil {
			return err
		}
	}
	for _, rejection := range stillRejected {
		r.skip("the rejected event is not mended yet: " + rejection.Reason)
	}
	return nil
}

// cannotRestore reports a bad record, and lets the file go on.
func (r *reader) cannotRestore(cause error) error {
	r.skip("the rejected event cannot be restored: " + cause.Error())
	return nil
}

func (r *reader) rebuild(kept *rejectedlog.Rejection) ([]event.Event, []event.Rejection, error) {
	if len(kept.Body) == 0 {
		return nil, nil, errors.New("its body was not kept")
	}
	arrival := event.Arrival{ReceivedAt: kept.ReceivedAt, Type: kept.Type, ClockTolerance: r.ClockTolerance}
	if arrival.Type != "" && !slices.Contains(event.Types, arrival.Type) {
		return nil, nil, fmt.Errorf("its type %.40q is not one of %s", arrival.Type, strings.Join(event.Types, ", "))
	}
	var parser event.Parser
	if err := parser.Scan(requestOf(kept), true); err != nil {
		return nil, nil, err
	}
	return parser.Build(make([]byte, 0, parser.SizeHint(&arrival)), &arrival)
}

// requestOf puts the body back into its batch's envelope, if it had one.
func requestOf(kept *rejectedlog.Rejection) []byte {
	if len(kept.Envelope) == 0 {
		return kept.Body
	}
	return appendMember(compact(kept.Envelope), `"batch"`, "["+string(kept.Body)+"]")
}
