package backfill

import (
	"fmt"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

// prepare returns an event as it is to be sent, or why it cannot be.
func (s *sender) prepare(r *record) (line event.Line, reason string) {
	line = r.asSent()
	if len(r.ID) == 0 {
		r.ID = []byte(r.newID())
		line = withText(line, "messageId", string(r.ID))
	}
	s.scratch, reason = r.past.AppendStored(s.scratch[:0], &r.Facts) // for its size
	if reason != "" {
		return nil, reason
	}
	if r.HasTime && !r.HasTimestamp {
		line = withText(line, "timestamp", r.Timestamp.Format("2006-01-02T15:04:05.000Z"))
	}
	if gjson.GetBytes(line, "type").Str != r.Type {
		line = withText(line, "type", r.Type) // Only a lone event may leave it out.
	}
	if s.Key != "" {
		return line, ""
	}
	key := s.Keys[string(r.Source)]
	if key == "" {
		return nil, fmt.Sprintf("its sourceName %.70q is not in ingest.sources; choose one with --source", r.Source)
	}
	return withText(line, "writeKey", key), ""
}

func withText(line event.Line, key, text string) event.Line {
	return with(line, key, string(route.Marshal(text)))
}
