package event

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"
)

// maxReasonSize bounds the reason of a blocked event.
const maxReasonSize = 512

// sourceAt is where the comma before the line's last member is, if that is sourceName.
func (l Line) sourceAt() int { return bytes.LastIndex(l, []byte(`,"sourceName":"`)) }

// IsBlocked reports whether the line is that of a blocked event. The mark stands between receivedAt
// and sourceName, where no sender's own member has ever been stored.
func (l Line) IsBlocked() bool {
	end := len(l) - len(`"}`)
	if end < 0 {
		return false
	}
	name := bytes.LastIndexByte(l[:end], '"') + 1
	return bytes.HasSuffix(l[:name], []byte(`"},"sourceName":"`)) && gjson.GetBytes(l, "_blocked").IsObject()
}

// BlockReason is for a line that is blocked.
func (l Line) BlockReason() string { return gjson.GetBytes(l, "_blocked.reason").Str }

// AppendBlocked appends the line with the mark of a blocked event.
func (l Line) AppendBlocked(b []byte, reason string) Line {
	at := l.sourceAt()
	b = append(append(slices.Grow(b, len(l)), l[:at]...), `,"_blocked":{"reason":`...)
	b = appendQuoted(b, reason[:min(len(reason), maxReasonSize)])
	return append(append(b, '}'), l[at:]...)
}
