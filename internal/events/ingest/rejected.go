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

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

const (
	// A longer body is kept as base64, since escapes could make its text six times the size.
	maxTextBody = 1 << 20
	// The latest rejections also stay in memory, cut short, for `hotpath tail` and the console.
	maxLatest, maxLatestBody = 1000, 2 << 10
)

// A Rejected is an invalid event or a body that did not parse, as a line under data_dir/rejected.
type Rejected struct {
	Version    int       `json:"version"`
	ReceivedAt time.Time `json:"receivedAt"`
	SourceName string    `json:"sourceName"`
	Reason     string    `json:"reason"`
	Body       string    `json:"body,omitzero"`

	routeType string
}

// Each has a literal start, which keeps the search through a large body quick.
var (
	writeKeyMember    = regexp.MustCompile(`"writeKey"\s*:\s*"[^"]*`)
	writeKeyParameter = regexp.MustCompile(`writeKey=[^&"]*`)
	appIDMember       = regexp.MustCompile(`"appId"\s*:\s*"[^"]*`)
)

// withoutKeys blanks every writeKey, and every appId that is the request's key or a source's.
func (s *Service) withoutKeys(body []byte, key string) []byte {
	for _, pattern := range []*regexp.Regexp{writeKeyMember, writeKeyParameter, appIDMember} {
		if !pattern.Match(body) {
			continue
		}
		body = pattern.ReplaceAllFunc(body, func(found []byte) []byte {
			start := max(bytes.LastIndexByte(found, '"'), len("writeKey=")-1) + 1
			if value := string(found[start:]); pattern == appIDMember && value != key && s.sources[value] == "" {
				return found
			}
			return slices.Concat(found[:start], []byte("[redacted]"))
		})
	}
	return body
}

func (s *Service) reject(a *event.Arrival, key string, rejections []event.Rejection) {
	if len(rejections) == 0 {
		return
	}
	s.counters[a.Source].rejected.Add(float64(len(rejections)))
	l := s.rejected
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, rejection := range rejections {
		r := Rejected{Version: 1, ReceivedAt: a.ReceivedAt.UTC().Truncate(time.Millisecond), SourceName: a.Source, Reason: rejection.Reason, routeType: a.Type}
		l.add(r, s.withoutKeys(rejection.Raw, key))
	}
	l.files.flush()
	close(l.grown)
	l.grown = make(chan struct{})
}

type rejectedLog struct {
	mu     sync.Mutex
	files  rollingFiles
	latest []Rejected
	total  int // ever added
	grown  chan struct{}
}

func newRejectedLog(dir string, limit int64, log *slog.Logger) *rejectedLog {
	return &rejectedLog{files: rollingFiles{dir: dir, limit: limit, log: log}, grown: make(chan struct{})}
}

func (l *rejectedLog) add(r Rejected, body []byte) {
	brief := r
	brief.Body = string(body[:min(len(body), maxLatestBody)])
	l.latest = append(l.latest[max(0, len(l.latest)-maxLatest+1):], brief)
	l.total++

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

// since returns those of the latest that came after the first seen, how many there have been in
// all, and a channel that is closed on the next.
func (l *rejectedLog) since(seen int) (_ []Rejected, total int, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.latest[max(0, len(l.latest)-(l.total-seen)):]), l.total, l.grown
}

func (l *rejectedLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.close()
}
