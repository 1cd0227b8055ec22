package event

import (
	"bytes"
	"time"

	"github.com/tidwall/gjson"
)

// maxWait is the longest that a batch is believed to have waited in an SDK that stamps sentAt once.
// Beyond it, the device's clock is the likelier cause.
const maxWait = 30 * 24 * time.Hour

// appendTimes reports whether the client's time, if it gave one, could be read.
func (b *builder) appendTimes(o *outline) (readable bool) {
	original := o.get(fieldTimestamp)
	if original.kind() == 0 {
		original = o.get(fieldOriginalTimestamp)
	}
	if original.kind() != 0 {
		b.appendMember(`"originalTimestamp":`, original)
	}

	b.out = append(b.out, `"timestamp":"`...)
	ms, ok := b.memos.given.read(original)
	if ok {
		ms += b.correction(o)
	}
	if ok && inRange(ms) {
		b.out = b.memos.corrected.append(b.out, ms)
	} else {
		b.out = append(b.out, b.stamp[:]...)
	}
	b.out = append(append(append(b.out, `","receivedAt":"`...), b.stamp[:]...), `",`...)
	return ok || original.kind() == 0
}

// correction is how many milliseconds to add to the event's time, to make up for its client's clock.
func (b *builder) correction(o *outline) int64 {
	skew := b.skew
	if b.sentAt.kind() == 0 {
		skew = b.skewOf(o.get(fieldSentAt))
	}
	if mayBeWait(skew) && b.sentAtIsStampedOnce(o) {
		return 0
	}
	return skew
}

// skewOf is how many milliseconds sentAt is behind our clock. It is 0 within the tolerance, and for
// a sentAt that was never set.
func (b *builder) skewOf(sentAt value) int64 {
	sent, ok := readTime(sentAt)
	if !ok || isUnset(sent) {
		return 0
	}
	skew := b.ReceivedAt.UnixMilli() - sent
	if max(skew, -skew) <= b.ClockTolerance.Milliseconds() {
		return 0
	}
	return skew
}

// isUnset reports whether a time is no later than the start of 1970, in whatever zone. A clock that
// has really been running since then is seldom on the quarter hour, to the millisecond.
func isUnset(ms int64) bool {
	const quarterHour, westernmostZone = 15 * 60_000, 12 * 3_600_000
	return ms <= 0 || ms <= westernmostZone && ms%quarterHour == 0
}

func mayBeWait(skew int64) bool { return skew > 0 && skew <= maxWait.Milliseconds() }

// sentAtIsStampedOnce asks the envelope first, since the SDK that made it is the one that stamped it.
func (b *builder) sentAtIsStampedOnce(o *outline) bool {
	if b.library != "" {
		return stampsOnce(b.library)
	}
	return stampsOnce(b.memos.library.of(o.get(fieldContext)))
}

func libraryOf(context value) gjson.Result { return gjson.GetBytes(context, "library.name") }

// A libraryMemo saves searching each context, also from one request to the next. One that starts with the same bytes as the
// last, up to the end of its library's name, has the same library.
type libraryMemo struct {
	start []byte
	name  string
}

func (m *libraryMemo) of(context value) string {
	if len(m.start) > 0 && bytes.HasPrefix(context, m.start) {
		return m.name
	}
	const longestStart = 2 << 10
	name := libraryOf(context)
	end := name.Index + len(name.Raw)
	if name.Type == gjson.String && name.Index > 0 && end <= longestStart {
		m.start = append(m.start[:0], context[:end]...)
		m.name = name.Str
	}
	return name.Str
}
