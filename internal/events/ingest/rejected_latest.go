package ingest

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

const (
	// The latest rejections also stay in memory, cut short, for `hotpath tail` and the console.
	maxLatest, maxLatestBody = 1000, 2 << 10
	// maxLabel limits a name or an id that is kept beside the cut body.
	maxLabel = 1 << 10
	// restoreBytes is how much of the files is read at the start.
	restoreBytes = 32 << 20
)

// A briefRejection is what stays in memory of a rejected event.
type briefRejection struct {
	Rejected
	seq       int
	bodyBytes int
	labels    labels
	// An erasure goes by sender if that has a User, and otherwise by the body and envelope, if those are whole.
	sender   event.IDs
	envelope []byte
	isWhole  bool
}

// labels are the members that a filter goes by, read from the whole body.
type labels struct {
	Type        string `json:"type"`
	Event       string `json:"event"`
	Name        string `json:"name"`
	UserID      string `json:"userId"`
	AnonymousID string `json:"anonymousId"`
}

// clip returns a copy, which does not keep a request's memory alive or change with it.
func clip(text string, length int) string { return strings.Clone(text[:min(len(text), length)]) }

func briefOf(r Rejected, body []byte) briefRejection {
	get := func(key string) string { return clip(gjson.GetBytes(body, key).String(), maxLabel) }
	b := briefRejection{Rejected: r, bodyBytes: len(body), labels: labels{get("type"), get("event"), get("name"), get("userId"), get("anonymousId")}}
	b.Envelope, b.BrokenEnvelope = nil, nil
	b.Body = string(body[:min(len(body), maxLatestBody)])

	ids, isEvent := erased.SenderOf(body)
	switch {
	case isEvent && max(len(ids.User), len(ids.Previous)) <= maxLabel:
		b.sender = event.IDs{User: bytes.Clone(ids.User), Previous: bytes.Clone(ids.Previous)}
	case max(len(body), len(r.envelopeText())) <= maxLatestBody:
		b.envelope, b.isWhole = bytes.Clone(r.envelopeText()), true
	}
	return b
}

func (r *Rejected) envelopeText() []byte {
	if len(r.Envelope) > 0 {
		return r.Envelope
	}
	return r.BrokenEnvelope
}

// mayBeErased is also true if too little was kept to tell.
func (b *briefRejection) mayBeErased(list *erased.List) bool {
	receivedAt := b.ReceivedAt.UnixMilli()
	if len(b.sender.User) > 0 {
		return list.HidesIDs(b.sender, receivedAt)
	}
	return !b.isWhole || list.HidesSent([]byte(b.Body), b.envelope, receivedAt)
}

func (b *briefRejection) matches(filter *event.Filter) bool {
	return filter.MatchesRejected(route.Marshal(b.labels), b.SourceName, b.Type)
}

func (b *briefRejection) observation() Observation {
	seen := Observation{
		Seq: uint64(b.seq), Rejected: &b.Rejected,
		Name: cmp.Or(b.labels.Event, b.labels.Name), User: cmp.Or(b.labels.UserID, b.labels.AnonymousID),
	}
	if b.bodyBytes > len(b.Body) {
		seen.CutFrom = b.bodyBytes
	}
	return seen
}

// restore reads the latest rejections from the end of the files, before the log is in use. The files
// may still have erased users' events, if an erasure was interrupted.
func (l *rejectedLog) restore(hidden *erased.List) {
	for line := range l.files.backward(restoreBytes) {
		var kept struct {
			Rejected
			BinaryBody []byte `json:"body_base64"`
		}
		// A crash or the limit on reading may have cut the line.
		if json.Unmarshal(bytes.TrimSpace(line), &kept) != nil {
			continue
		}
		body := append(kept.BinaryBody, kept.Body...)
		if hidden.HidesSent(body, kept.envelopeText(), kept.ReceivedAt.UnixMilli()) {
			continue
		}
		l.latest = append(l.latest, briefOf(kept.Rejected, body))
		if len(l.latest) == maxLatest {
			break
		}
	}
	slices.Reverse(l.latest)
	for i := range l.latest {
		l.latest[i].seq = i + 1
	}
	l.total = len(l.latest)
}

// since returns those of the latest that came after the first seen, how many there have been in
// all, and a channel that is closed on the next.
func (l *rejectedLog) since(seen int) (_ []briefRejection, total int, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := sort.Search(len(l.latest), func(i int) bool { return l.latest[i].seq > seen })
	return slices.Clone(l.latest[first:]), l.total, l.grown
}
