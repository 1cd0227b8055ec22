package consent

import (
	"hotpath/internal/events/step"
	"hotpath/internal/platform/rawjson"
)

// UpdateEvent is the track that Segment's consent wrappers send when a user changes their choices.
const UpdateEvent = "Segment Consent Preference Updated"

// IsUpdate reports whether the event is an UpdateEvent.
func IsUpdate(e *step.Event) bool {
	return string(e.Text("event")) == UpdateEvent && string(e.Text("type")) == "track"
}

// A shape has the members to keep of an object. One that has no shape of its own is kept whole.
type shape map[string]shape

var bareUpdate = shape{
	"type": nil, "event": nil, "sourceName": nil, "messageId": nil, "userId": nil, "anonymousId": nil,
	"timestamp": nil, "originalTimestamp": nil, "sentAt": nil, "receivedAt": nil,
	"context": {segmentGroup: {segmentChoices: nil}, rudderGroup: {rudderAllowed: nil, rudderDenied: nil}},
}

// Strip leaves an event only its name, ids, times and choices.
func Strip(e *step.Event) {
	scratch := e.Scratch()
	*scratch = bareUpdate.appendKept((*scratch)[:0], e.Line)
	e.Replace(*scratch)
}

func (s shape) appendKept(b, object []byte) []byte {
	b = append(b, '{')
	empty := len(b)
	for key, value := range members(object) {
		inner, isKept := s[string(rawjson.Text(key))]
		if !isKept {
			continue
		}
		if len(b) > empty {
			b = append(b, ',')
		}
		b = append(append(b, key...), ':')
		if inner == nil {
			b = append(b, value...)
		} else {
			b = inner.appendKept(b, value)
		}
	}
	return append(b, '}')
}
