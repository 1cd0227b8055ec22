package watch

import (
	"bytes"
	"context"
	"math"
	"net/http"
	"strconv"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

const (
	// One search stops at this many matches, or after reading for this long.
	searchMatches = 200
	searchTime    = 200 * time.Millisecond
	// searchStep is how many records are read forwards for each step backwards.
	searchStep = 512
	// restFactor times its length is the pause after a search, so all together take a quarter of one core at most.
	restFactor = 3
)

// A SearchResult is the reply of GET /api/ingest/search. It covers the events numbered above After, up to Until.
type SearchResult struct {
	// Stored has every match among them, oldest first.
	Stored []Observation `json:"stored"`
	After  uint64        `json:"after"`
	Until  uint64        `json:"until"`
	// Reached is when the oldest of them was received.
	Reached time.Time `json:"reached,omitzero"`
	// Complete says that nothing older was asked for or is kept. Otherwise ask again, with After as `until`.
	Complete bool `json:"complete"`
}

// A searchTurn lets one search run at a time. It holds the time at which the next may start.
type searchTurn chan time.Time

func newSearchTurn() searchTurn {
	turn := make(searchTurn, 1)
	turn <- time.Time{}
	return turn
}

// run calls search when its turn has come, unless ctx ends first.
func (turn searchTurn) run(ctx context.Context, search func()) {
	var next time.Time
	select {
	case next = <-turn:
	case <-ctx.Done():
		return
	}
	defer func() { turn <- next }()
	select {
	case <-time.After(time.Until(next)):
	case <-ctx.Done():
		return
	}
	began := time.Now()
	search()
	// Time beyond twice the limit went on waiting for the disk, which needs no rest.
	next = time.Now().Add(restFactor * min(time.Since(began), 2*searchTime))
}

func (s *watcher) serveSearch(w http.ResponseWriter, r *http.Request) {
	after, afterErr := eventNumber(r, "after", 0)
	until, untilErr := eventNumber(r, "until", math.MaxUint64)
	if afterErr != nil || untilErr != nil {
		route.Errorf(http.StatusBadRequest, "invalid_query", "after and until must be the numbers of events, as in seq").Send(w)
		return
	}
	var result SearchResult
	err := context.Canceled
	s.searching.run(r.Context(), func() { result, err = s.search(r, after, until) })
	if err != nil {
		route.Errorf(http.StatusServiceUnavailable, "spool_failed", "cannot read the spool: %v", err).Send(w)
		return
	}
	if r.URL.Query().Get("as") == "line" {
		for i, seen := range result.Stored {
			result.Stored[i] = Observation{Seq: seen.Seq, Line: string(seen.Event)}
		}
	}
	route.SendJSON(w, result)
}

func eventNumber(r *http.Request, name string, otherwise uint64) (uint64, error) {
	if !r.URL.Query().Has(name) {
		return otherwise, nil
	}
	return strconv.ParseUint(r.URL.Query().Get(name), 10, 64)
}

// search goes back from until. An event's number is that of the position behind it.
func (s *watcher) search(r *http.Request, after, until uint64) (SearchResult, error) {
	deadline := time.Now().Add(searchTime)
	head, _ := s.Spool.Head()
	until = min(until, head.Seq)
	floor := max(after, s.Spool.Oldest().Seq)
	result := SearchResult{After: until, Until: until}
	for result.After > floor && len(result.Stored) < searchMatches {
		from := result.After - min(searchStep, result.After-floor)
		found, err := s.matchesBetween(r, from, result.After)
		if err != nil {
			return SearchResult{}, err
		}
		result.Stored, result.After = append(found, result.Stored...), from
		if time.Now().After(deadline) {
			break
		}
	}
	if excess := len(result.Stored) - searchMatches; excess > 0 {
		result.After = result.Stored[excess-1].Seq
		result.Stored = result.Stored[excess:]
	}
	result.Complete = result.After <= floor
	result.Reached = s.receivedAt(result.After, until)
	return result, nil
}

func (s *watcher) matchesBetween(r *http.Request, from, to uint64) (found []Observation, err error) {
	o := s.observe(r, spool.Position{Seq: from})
	defer o.reader.Close()
	err = o.stored(spool.Position{Seq: to}, func(seen Observation) bool {
		seen.Event = bytes.Clone(seen.Event)
		found = append(found, seen)
		return true
	})
	return found, err
}

// receivedAt is the time of the first record that can be read between two positions, or zero.
func (s *watcher) receivedAt(from, to uint64) time.Time {
	reader := s.Spool.NewReader(spool.Position{Seq: from})
	defer reader.Close()
	first, ok, _ := reader.NextKept(spool.Position{Seq: to})
	if !ok {
		return time.Time{}
	}
	return time.UnixMilli(first.Time).UTC()
}
