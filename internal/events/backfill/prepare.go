package backfill

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

// A preparer makes events ready to send. It judges them with the server's own parser, since one
// line that does not parse would have its whole batch refused.
type preparer struct {
	keys   map[string]string
	parser event.Parser
	buffer []byte
}

// noTime is the arrival that the parser is told of. It shows where the parser found no time to read.
const noTime = "1971-02-03T04:05:06.789Z"

var trial = event.Arrival{ReceivedAt: time.Date(1971, 2, 3, 4, 5, 6, 789e6, time.UTC)}

// prepare returns the ordinal-th item of a file as it is to be sent, or why it cannot be.
func (p *preparer) prepare(it item, ordinal int) (line event.Line, reason string) {
	if it.tooLong {
		return nil, fmt.Sprintf("the event is over %d KiB", event.MaxEventSize>>10)
	}
	defer p.parser.Reset()
	if err := p.parser.Scan(it.text, false); err != nil {
		reason, _, _ = strings.Cut(strings.Replace(err.Error(), "the body", "the event", 1), ", on line")
		return nil, reason
	}
	if it.text[0] != '{' {
		return nil, "the event is not a JSON object"
	}
	compact := event.Line(gjson.GetBytes(it.text, "@ugly").Raw)
	// The server would take an old sentAt for a slow clock, and move timestamp to the present.
	line = compact.AppendWithout(nil, "sentAt", "writeKey")

	p.parser.Reset()
	_ = p.parser.Scan(line, false) // It parsed with those members.
	p.buffer = slices.Grow(p.buffer[:0], p.parser.SizeHint(&trial))
	stored, rejected, err := p.parser.Build(p.buffer, &trial)
	if err != nil {
		return nil, err.Error()
	} else if len(rejected) > 0 {
		return nil, rejected[0].Reason
	}
	fields := gjson.GetManyBytes(stored[0].Line, "type", "timestamp", "originalTimestamp")
	eventType, timed, given := fields[0].Str, fields[1].Str != noTime, fields[2]
	if !timed && given.String() != "" {
		return nil, fmt.Sprintf("the timestamp %.40s cannot be read; write it like 2026-03-01T09:00:00Z", given.Raw)
	}

	if len(stored[0].ID) == 0 {
		line = with(line, "messageId", newID(line, ordinal, timed))
	}
	if gjson.GetBytes(line, "type").Str != eventType {
		line = with(line, "type", eventType) // Only a lone event may leave it out.
	}
	if p.keys != nil {
		source := gjson.GetBytes(line, "sourceName").Str
		if p.keys[source] == "" {
			return nil, fmt.Sprintf("its sourceName %.70q is not in ingest.sources; choose one with --source", source)
		}
		line = with(line, "writeKey", p.keys[source])
	}
	return line, ""
}

// with sets a member of an event, which has others.
func with(line event.Line, key, value string) event.Line {
	return fmt.Appendf(bytes.TrimSuffix(line.AppendWithout(nil, key), []byte("}")), ",%q:%s}", key, route.Marshal(value))
}

// newID gives an event the same id whenever its file is sent, so that sending again adds nothing.
// Without a time it is an event of the moment, and a new one each time.
func newID(line event.Line, ordinal int, timed bool) string {
	if !timed {
		return uuid.NewString()
	}
	return uuid.NewSHA1(uuid.Nil, append(binary.BigEndian.AppendUint64(nil, uint64(ordinal)), line...)).String()
}
