package backfill

import (
	"encoding/binary"

	"github.com/google/uuid"

	"hotpath/internal/events/event"
)

// asSent is the event on one line, less what a server must not see again: it would take an old
// sentAt for a slow clock, and move timestamp to the present.
func (r *record) asSent() event.Line { return compact(r.text).AppendWithout(nil, "sentAt", "writeKey") }

// newID gives an event the same id whenever its file is read, by either command, so that doing so
// again adds nothing. Without a time it is an event of the moment, and a new one each time.
func (r *record) newID() string {
	if !r.HasTime {
		return uuid.NewString()
	}
	name := binary.BigEndian.AppendUint64(nil, uint64(r.ordinal))
	if r.DatedBySentAt { // Without its one time, it could pass for an event of another day's file.
		name = binary.BigEndian.AppendUint64(name, uint64(r.Timestamp.UnixMilli()))
	}
	return uuid.NewSHA1(uuid.Nil, append(name, r.asSent()...)).String()
}
