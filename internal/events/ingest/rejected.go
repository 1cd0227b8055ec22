package ingest

import (
	"bytes"
	"encoding/base64"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
)

// A longer body is kept as base64, since escapes could make its text six times the size.
const maxTextBody = 1 << 20

// A Rejected is an invalid event or a body that did not parse, as a line under data_dir/rejected.
type Rejected struct {
	Version    int       `json:"version"`
	ReceivedAt time.Time `json:"receivedAt"`
	SourceName string    `json:"sourceName"`
	Reason     string    `json:"reason"`
	// Type is the route's, which an event without one would have been given.
	Type string `json:"type,omitzero"`
	// Envelope has what the event's batch would have passed on: context, integrations and sentAt.
	Envelope jsontext.Value `json:"envelope,omitzero"`
	// BrokenEnvelope stands in for an Envelope that is not valid JSON.
	BrokenEnvelope []byte `json:"envelope_base64,omitzero"`
	Body           string `json:"body,omitzero"`
	// WithheldBytes is the size of a body that could not be stored safely.
	WithheldBytes int `json:"withheld_bytes,omitzero"`
}

// Each has a literal start, which keeps the search through a large body quick.
var (
	writeKeyMember    = regexp.MustCompile(`"writeKey"\s*:\s*"[^"]*`)
	writeKeyParameter = regexp.MustCompile(`writeKey=[^&"\\]*`)
	appIDMember       = regexp.MustCompile(`"appId"\s*:\s*"[^"]*`)
)

// withoutKeys blanks every writeKey, and every appId that is the request's key or a source's.
func (sub *submission) withoutKeys(body []byte) []byte {
	for _, pattern := range []*regexp.Regexp{writeKeyMember, writeKeyParameter, appIDMember} {
		if !pattern.Match(body) {
			continue
		}
		body = pattern.ReplaceAllFunc(body, func(found []byte) []byte {
			start := max(bytes.LastIndexByte(found, '"'), len("writeKey=")-1) + 1
			value := string(found[start:])
			if pattern == appIDMember && value != sub.key && sub.settings.byKey[value] == nil {
				return found
			}
			return slices.Concat(found[:start], []byte("[redacted]"))
		})
	}
	return body
}

// reject counts and keeps what a submission with a valid key could not store.
func (sub *submission) reject(rejections []event.Rejection) {
	sub.source.counters.rejected.Add(float64(len(rejections)))
	l := sub.service.rejected
	l.mu.Lock()
	defer l.mu.Unlock()
	release, knowsErasures := l.holdErasures()
	defer release()
	hide := sub.rejectedHider()
	if !knowsErasures {
		hide = withholdAll
	}

	r := Rejected{Version: 1, ReceivedAt: sub.arrival.ReceivedAt.UTC().Truncate(time.Millisecond), SourceName: sub.source.Name, Type: sub.arrival.Type}
	sentEnvelope := sub.parser.Envelope()
	envelope := jsontext.Value(sub.withoutKeys(sentEnvelope))
	if hide != nil {
		envelope = hide(envelope)
	}
	if envelope.IsValid() {
		r.Envelope = envelope
	} else {
		r.BrokenEnvelope = envelope
	}
	for _, rejection := range rejections {
		if sub.isErasedBody(rejection.Raw, sentEnvelope) {
			continue
		}
		body := sub.withoutKeys(rejection.Raw)
		if hide != nil {
			body = hide(body)
			if sub.isErasedBody(body, envelope) { // The list has only the hash of a device that was stored hashed.
				continue
			}
		}
		r.Reason = rejection.Reason
		r.WithheldBytes = 0
		if body == nil {
			r.WithheldBytes = len(rejection.Raw)
		}
		l.add(r, body)
	}
	l.files.flush()
	close(l.grown)
	l.grown = make(chan struct{})
}

type rejectedLog struct {
	mu     sync.Mutex
	files  rollingFiles
	latest []briefRejection
	total  int // ever added
	grown  chan struct{}
	// guard is set once the process has given up the data folder, and isBehind once that has failed to hold.
	guard    *erased.Guard
	isBehind bool
}

func newRejectedLog(dir string, log *slog.Logger) *rejectedLog {
	files := rollingFiles{fs: disk.WithTimeout(disk.OS, disk.Patience), dir: dir, log: log}
	return &rejectedLog{files: files, grown: make(chan struct{})}
}

// setLimit takes effect on the folder with the next line, which starts a new file.
func (l *rejectedLog) setLimit(limit int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit != l.files.limit {
		l.files.close()
		l.files.limit = limit
	}
}

func (l *rejectedLog) add(r Rejected, body []byte) {
	l.total++
	brief := briefOf(r, body)
	brief.seq = l.total
	l.latest = append(l.latest[max(0, len(l.latest)-maxLatest+1):], brief)

	if len(body) <= maxTextBody && utf8.Valid(body) {
		r.Body = string(body)
		line := append(route.Marshal(r), '\n')
		_, _ = l.files.reserve(len(line)).Write(line)
		return
	}
	// Encoded as it is written, so that it takes no memory beyond the request's own.
	const tail = "\"}\n"
	head := append(bytes.TrimSuffix(route.Marshal(r), []byte("}")), `,"body_base64":"`...)
	w := l.files.reserve(len(head) + base64.StdEncoding.EncodedLen(len(body)) + len(tail))
	_, _ = w.Write(head)
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	_, _ = encoder.Write(body)
	_ = encoder.Close()
	_, _ = io.WriteString(w, tail)
}

func (l *rejectedLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.close()
}
