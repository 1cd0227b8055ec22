package watch

import (
	"net/http"
	"slices"
	"unicode/utf8"

	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/platform/route"
)

// TurnedAway is the reply of GET /api/ingest/rejected.
type TurnedAway struct {
	// Rejected has the oldest first. It is chosen fairly among sources from Matches, those in memory that match.
	Rejected []Observation `json:"rejected"`
	Matches  int           `json:"matches"`
	// Unsearched names the sources with older rejections than those in memory.
	Unsearched []string `json:"unsearched_sources"`
	// Refused has the latest first.
	Refused []ingest.Refused `json:"refused"`
}

func (s *watcher) serveTurnedAway(w http.ResponseWriter, r *http.Request) {
	f := readFilter(r.URL.Query())
	reply := TurnedAway{Refused: s.Refused()}
	reply.Rejected, reply.Matches = s.lastRejected(f)
	reply.Unsearched = slices.DeleteFunc(s.Rejected.SourcesCutShort(), func(source string) bool {
		return len(f.Sources) > 0 && !slices.Contains(f.Sources, source)
	})
	route.SendJSON(w, reply)
}

func (s *watcher) lastRejected(f *filter) (last []Observation, matches int) {
	all, _, _ := s.Rejected.Since(0)
	all = slices.DeleteFunc(all, func(b rejected.Brief) bool { return !f.matchesRejected(&b) })
	for _, b := range rejected.FairShare(all, recentCount) {
		last = append(last, observeRejected(b))
	}
	return last, len(all)
}

func observeRejected(b rejected.Brief) Observation {
	seen := Observation{Seq: uint64(b.Seq), Rejected: &b.Record, Name: b.Name(), User: b.User(), CutFrom: b.CutFrom}
	if !utf8.ValidString(b.Record.Body) {
		seen.Bytes = []byte(b.Record.Body)
	}
	return seen
}
