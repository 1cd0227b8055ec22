package event

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"hotpath/internal/platform/rawjson"
)

// Restore appends, in the stored form, what a step has made of the line origin. The result has the
// receivedAt and sourceName of origin, and its messageId unless id is set. An error says why it is no
// valid event, and holds nothing of it.
func Restore(buffer, changed []byte, origin Line, id []byte) (Line, error) {
	p := pastReaders.Get().(*Past)
	defer pastReaders.Put(p)
	changed = bytes.TrimSpace(changed)
	if end, ok := p.Scan(changed); !ok || end < len(changed) {
		return nil, errors.New("the event is not valid JSON")
	}
	f, reason := p.Check()
	switch {
	case reason == "":
	case f.Type != "":
		return nil, errors.New("the event has a time that cannot be read")
	case strings.HasPrefix(reason, "the type "):
		return nil, errors.New("the type is not one of track, identify, page, screen, group and alias")
	default:
		return nil, errors.New(reason)
	}
	f.keepFrom(origin)
	if id != nil {
		f.ID = id
	}
	line, reason := p.AppendStored(buffer, &f)
	if reason != "" {
		return nil, errors.New(reason)
	}
	if origin.IsBlocked() {
		unmarked := Line(bytes.Clone(line[len(buffer):]))
		line = unmarked.AppendBlocked(line[:len(buffer)], origin.BlockReason())
	}
	return line, nil
}

// keepFrom takes what no step can change, and the timestamp if the step has left none.
func (f *Facts) keepFrom(origin Line) {
	timeOf := func(v value) time.Time {
		ms, _ := readTime(v)
		return time.UnixMilli(ms)
	}
	for key, v := range rawjson.Members([]byte(origin)) {
		switch string(key) {
		case `"messageId"`:
			f.ID = value(v).text()
		case `"sourceName"`:
			f.Source = value(v).text()
		case `"receivedAt"`:
			f.ReceivedAt = timeOf(v)
		case `"timestamp"`:
			if !f.HasTimestamp {
				f.Timestamp = timeOf(v)
			}
		}
	}
}
