package catalog

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"hotpath/internal/platform/route"
)

// A Query chooses what a report covers. The zero Query is all of it.
type Query struct {
	// Since leaves out what was not seen from then on. Counts go by whole days, and so begin with its day.
	Since time.Time
	// Source is a source's name. Name is an event's, or a type for the events that have none.
	Source, Name string
}

// A Report is the answer to GET /api/catalog. It has only sums and first and last times, so that
// the reports of several nodes can be merged.
type Report struct {
	// Events are by source, and then have the most frequent first.
	Events []Event `json:"events"`
}

// Seen is a first and a last sighting.
type Seen struct {
	First time.Time `json:"first_seen"`
	Last  time.Time `json:"last_seen"`
}

// An Event is all the events with one source, type and name.
type Event struct {
	Source string `json:"source"`
	Type   string `json:"type"`
	Name   string `json:"name"`
	// IsOther marks the sum of the names for which there was no room.
	IsOther bool  `json:"other,omitzero"`
	Count   int64 `json:"count"`
	// Days has the count of each date that had any.
	Days map[string]int64 `json:"days"`
	Seen
	// Read is how many had their properties read. IsSampled says that not all did.
	Read       int64      `json:"read"`
	IsSampled  bool       `json:"sampled"`
	Properties []Property `json:"properties"`
}

// Title is what people call the event.
func (e *Event) Title() string {
	if e.IsOther {
		return "(other names)"
	}
	return cmp.Or(e.Name, e.Type)
}

// A Property is one path in the events that were read.
type Property struct {
	Path string `json:"path"`
	// Types counts its values by their type, and TypesSeen has the same keys.
	Types     map[string]int64 `json:"types"`
	TypesSeen map[string]Seen  `json:"types_seen"`
	// Times is how many of the strings were RFC 3339 times.
	Times int64 `json:"times,omitzero"`
	Seen
}

// Report waits until the counts are whole, which after a start may take a moment.
func (c *Catalog) Report(ctx context.Context, q Query) (*Report, error) {
	select {
	case <-c.caughtUp:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	now := c.contents.clone()
	c.mu.Unlock()
	return now.report(q), nil
}

func (c *contents) report(q Query) *Report {
	since := max(q.Since.UnixMilli(), firstKeptDay()*dayMillis)
	r := new(Report)
	add := func(known *entry, e Event) {
		if known.Count.Last >= since && cmp.Or(q.Source, e.Source) == e.Source && cmp.Or(q.Name, e.Title()) == e.Title() {
			r.Events = append(r.Events, known.describe(e, since))
		}
	}
	for sourceName, s := range c.Sources {
		for eventType, n := range s.Types {
			add(&entry{Count: n.Other}, Event{Source: sourceName, Type: eventType, IsOther: true})
			for name, known := range n.ByName {
				add(known, Event{Source: sourceName, Type: eventType, Name: name})
			}
		}
	}
	r.sort()
	return r
}

func (r *Report) sort() {
	slices.SortFunc(r.Events, func(a, b Event) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Title(), b.Title()), cmp.Compare(a.Type, b.Type))
	})
}

// describe fills in an Event.
func (e *entry) describe(described Event, since int64) Event {
	day := dayOf(since)
	described.Count, described.Read, described.Seen = e.Count.sumFrom(day), e.Read.sumFrom(day), e.Count.seen()
	described.IsSampled = described.Read < described.Count
	described.Days = map[string]int64{}
	for ; day <= dayOf(e.Count.Last); day++ {
		if day = max(day, e.Count.firstDay()); e.Count.on(day) > 0 {
			described.Days[time.UnixMilli(day*dayMillis).UTC().Format(time.DateOnly)] = e.Count.on(day)
		}
	}
	for path, p := range e.Properties {
		if property := p.describe(path, since); len(property.Types) > 0 {
			described.Properties = append(described.Properties, property)
		}
	}
	slices.SortFunc(described.Properties, func(a, b Property) int { return cmp.Compare(a.Path, b.Path) })
	return described
}

func (p *property) describe(path string, since int64) Property {
	described := Property{Path: path, Types: map[string]int64{}, TypesSeen: map[string]Seen{}}
	var ever tally
	for _, s := range *p {
		ever.First, ever.Last = min(cmp.Or(ever.First, s.Count.First), s.Count.First), max(ever.Last, s.Count.Last)
		if s.Count.Last >= since {
			described.Types[s.Type], described.TypesSeen[s.Type] = s.Count.sumFrom(dayOf(since)), s.Count.seen()
			described.Times += s.Times.sumFrom(dayOf(since))
		}
	}
	described.Seen = ever.seen()
	return described
}

func (t *tally) seen() Seen { return Seen{time.UnixMilli(t.First).UTC(), time.UnixMilli(t.Last).UTC()} }

// Path is the admin API's address for the query.
func (q Query) Path() string {
	values := url.Values{"source": {q.Source}, "name": {q.Name}}
	if !q.Since.IsZero() {
		values.Set("since", q.Since.UTC().Format(time.RFC3339Nano))
	}
	return "/api/catalog?" + values.Encode()
}

// ServeHTTP answers GET /api/catalog.
func (c *Catalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q := Query{Source: r.FormValue("source"), Name: r.FormValue("name")}
	if since := r.FormValue("since"); since != "" && q.Since.UnmarshalText([]byte(since)) != nil {
		route.Errorf(http.StatusBadRequest, "invalid_query", "since must be a time such as 2026-03-01T09:00:00Z").Send(w)
		return
	}
	// It fails only once the client has gone.
	if report, err := c.Report(r.Context(), q); err == nil {
		route.SendJSON(w, report)
	}
}
