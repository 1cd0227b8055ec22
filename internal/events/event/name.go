package event

import "hotpath/internal/platform/rawjson"

// TypeAndName returns the event's type, and a track's event or a page's or screen's name. Both may share
// the line's memory. It reads no further than it must, since it runs for every event.
func (l Line) TypeAndName() (eventType, name []byte) {
	const typeKey, usualStart = `{"type":"`, `{"type":"track","event":"`
	if len(l) > len(usualStart) && string(l[:len(usualStart)]) == usualStart {
		end, escaped := rawjson.StringEnd([]byte(l), len(usualStart)-1)
		if !escaped {
			return l[len(typeKey) : len(typeKey)+len("track")], l[len(usualStart) : end-1]
		}
	}
	var ofTrack, ofPage value
	for key, member := range rawjson.Members([]byte(l)) {
		switch string(key) {
		case `"type"`:
			eventType = value(member).text()
		case `"event"`:
			ofTrack = member
		case `"name"`:
			ofPage = member
		default:
			continue
		}
		switch string(eventType) {
		case "":
		case "track":
			if ofTrack != nil {
				return eventType, ofTrack.text()
			}
		case "page", "screen":
			if ofPage != nil {
				return eventType, ofPage.text()
			}
		default:
			return eventType, nil
		}
	}
	return eventType, nil
}
