package event

import "time"

// ClientTime reads a JSON value as ingest reads a client's timestamp, to the millisecond.
func ClientTime(raw string) (_ time.Time, ok bool) {
	ms, ok := readTime(value(raw))
	return time.UnixMilli(ms), ok
}
