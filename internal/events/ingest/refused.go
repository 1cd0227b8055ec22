package ingest

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/platform/route"
)

// Anyone can invent paths, so those get only some of the room.
const maxRefusedKinds, maxWrongPaths = 100, 20

// A Refused is the requests that one route turned away for one reason. Nothing of them was stored.
// It has no key, address or body, so no privacy rule bears on it.
type Refused struct {
	Route  string `json:"route"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	// Source is absent if the key was not valid, or had not been read.
	Source string    `json:"source,omitzero"`
	Count  int64     `json:"count"`
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	// Reason and Origin are those of the last request.
	Reason string `json:"reason"`
	Origin string `json:"origin,omitzero"`

	cause refusalCause
}

type refusalCause int

const (
	causeKey refusalCause = iota
	causeSDKKey
	causeNoSDK
	causeBody
	causeUnreadable
	causeOrigin
	causeRate
	causeHook
	causeForwarded
	causePath
	causeCount
)

// causes has the refusals that are the sender's doing, and leave nothing among the rejected events.
var causes = map[int]refusalCause{
	http.StatusUnauthorized:          causeKey,
	http.StatusForbidden:             causeOrigin,
	http.StatusRequestEntityTooLarge: causeBody,
	http.StatusTooManyRequests:       causeRate,
}

// errUnreadable is listed in place of a parser's message, which may quote the body.
var errUnreadable = route.Errorf(http.StatusBadRequest, "invalid_body", "the body cannot be read, and no valid write key was found with it")

// A refusedLog counts refusals by kind, so that a flood of one kind does not push out a rare one.
type refusedLog struct {
	mu      sync.Mutex
	kinds   []Refused
	byCause [causeCount]int64
}

// addEvents notes the refusal of a request with events. src may be nil.
func (l *refusedLog) addEvents(r *route.Request, src *source, refusal *route.Error) {
	if refusal.Status == http.StatusBadRequest && src == nil {
		l.add(causeUnreadable, Refused{Route: r.Path}, r, errUnreadable)
		return
	}
	if refusal == errNoHook {
		l.add(causeHook, Refused{Route: hookPrefix + "{name}"}, r, refusal)
		return
	}
	cause, isListed := causes[refusal.Status]
	if !isListed {
		return
	}
	kind := Refused{Route: r.Path}
	if src != nil {
		kind.Source = src.Name
	}
	if cause == causeKey && src != nil && src.hook != nil {
		cause = causeHook
	}
	l.add(cause, kind, r, refusal)
}

// addSDK notes the refusal of a request for settings or the script, if that keeps an SDK from sending.
func (l *refusedLog) addSDK(pattern string, r *route.Request, refusal *route.Error) {
	switch {
	case refusal == browsersdk.ErrNoPackage:
		l.add(causeNoSDK, Refused{Route: pattern}, r, refusal)
	case refusal.Status == http.StatusUnauthorized:
		l.add(causeSDKKey, Refused{Route: pattern}, r, refusal)
	}
}

func (l *refusedLog) add(cause refusalCause, kind Refused, r *route.Request, refusal *route.Error) {
	now := time.Now().UTC()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byCause[cause]++
	at := slices.IndexFunc(l.kinds, func(k Refused) bool {
		return k.Route == kind.Route && k.Code == refusal.Code && k.Source == kind.Source
	})
	if at < 0 {
		l.makeRoom(cause)
		at = len(l.kinds)
		l.kinds = append(l.kinds, Refused{Route: clip(kind.Route, 200), Status: refusal.Status, Code: refusal.Code, Source: kind.Source, First: now, cause: cause})
	}
	k := &l.kinds[at]
	k.Count++
	k.Last, k.Reason, k.Origin = now, refusal.Message, clip(r.Header("Origin"), 200)
}

// clip returns a copy, which does not keep a request's memory alive or change with it.
func clip(text string, length int) string { return strings.Clone(text[:min(len(text), length)]) }

func latestFirst(a, b Refused) int { return b.Last.Compare(a.Last) }

func (l *refusedLog) makeRoom(cause refusalCause) {
	slices.SortFunc(l.kinds, latestFirst)
	paths := 0
	l.kinds = slices.DeleteFunc(l.kinds, func(k Refused) bool {
		if cause != causePath || k.cause != causePath {
			return false
		}
		paths++
		return paths >= maxWrongPaths
	})
	l.kinds = l.kinds[:min(len(l.kinds), maxRefusedKinds-1)]
}

// lastWrongPath is for a log that has had one. A flood of other refusals may have pushed it out.
func (s *Service) lastWrongPath() string {
	for _, kind := range s.Refused() {
		if kind.cause == causePath {
			return kind.Route
		}
	}
	return "a path that is no longer listed"
}

// Refused lists the requests that were turned away, the latest first.
func (s *Service) Refused() []Refused {
	l := &s.refused
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(slices.Values(l.kinds), latestFirst)
}

func (l *refusedLog) totals() [causeCount]int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byCause
}
