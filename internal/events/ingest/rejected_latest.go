package ingest

import (
	"bytes"
	"cmp"
	"slices"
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
	bodyBytes int
	labels    labels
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
	r.Envelope, r.BrokenEnvelope = nil, nil
	r.Body = string(body[:min(len(body), maxLatestBody)])
	get := func(key string) string { return clip(gjson.GetBytes(body, key).String(), maxLabel) }
	return briefRejection{r, len(body), labels{get("type"), get("event"), get("name"), get("userId"), get("anonymousId")}}
}

func (b *briefRejection) matches(filter *event.Filter) bool {
	return filter.MatchesRejected(route.Marshal(b.labels), b.SourceName, b.Type)
}

func (b *briefRejection) observation(seq int) Observation {
	seen := Observation{
		Seq: uint64(seq), Rejected: &b.Rejected,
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
		if hidden.HidesSent(body, kept.Envelope, kept.ReceivedAt.UnixMilli()) {
			continue
		}
		l.latest = append(l.latest, briefOf(kept.Rejected, body))
		if len(l.latest) == maxLatest {
			break
		}
	}
	slices.Reverse(l.latest)
	l.total = len(l.latest)
}

// since returns those of the latest that came after the first seen, how many there have been in
// all, and a channel that is closed on the next.
func (l *rejectedLog) since(seen int) (_ []briefRejection, total int, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.latest[max(0, len(l.latest)-(l.total-seen)):]), l.total, l.grown
}
