package live

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

// maxTroubled is how many documents of one pattern the admin API names.
const maxTroubled = 20

// Status is the answer to GET /api/live.
type Status struct {
	// Viewers counts streams.
	Viewers      int              `json:"viewers"`
	MaxViewers   int              `json:"max_viewers"`
	MaxDocuments int              `json:"max_documents"`
	Documents    []DocumentStatus `json:"documents"`
}

// DocumentStatus describes one item of live.documents. Of a pattern, Current is the latest change to any
// of its documents, and Problem the one that has lasted longest.
type DocumentStatus struct {
	Name         string     `json:"name"`
	Source       config.URL `json:"source"`
	EverySeconds float64    `json:"every_seconds"`
	// Viewers counts a stream once for each document that it watches.
	Viewers int  `json:"viewers"`
	Private bool `json:"private"`
	// Stale is true while Current is served in spite of a Problem.
	Stale bool `json:"stale"`
	// Current is nil before the first good version.
	Current *VersionStatus `json:"current"`
	// Problem is nil if the last read was good.
	Problem *Problem `json:"problem"`
	// Withdrawn counts the documents in memory that are; for a named one it is 0 or 1.
	Withdrawn int `json:"withdrawn"`
	// Troubled has the first of TroubledCount documents, the withdrawn ones last.
	Troubled      []Trouble `json:"troubled"`
	TroubledCount int       `json:"troubled_count"`
	// KeysProblem says why the last fetch of jwks_url failed.
	KeysProblem string         `json:"keys_problem,omitempty"`
	Pattern     *PatternStatus `json:"pattern,omitzero"`
	Channel     *ChannelStatus `json:"channel,omitzero"`
}

// A Trouble is a document that viewers do not get a current version of.
type Trouble struct {
	// State is stale, withdrawn or no_version.
	State   string `json:"state"`
	Problem `json:",inline"`
}

// PatternStatus counts the documents of a pattern that are in memory.
type PatternStatus struct {
	// Loaded have a version, and Stale are those among them that have a problem.
	Loaded int `json:"loaded"`
	Stale  int `json:"stale"`
	// WithoutVersion are names that have been asked for and have given none.
	WithoutVersion int `json:"without_version"`
}

// ChannelStatus says whether a source's announcements can arrive.
type ChannelStatus struct {
	Listening bool `json:"listening"`
	// Message says why not.
	Message string `json:"message,omitempty"`
}

// VersionStatus describes the version that is being served.
type VersionStatus struct {
	ID string `json:"id"`
	// Version is the value of the version field, if there is one, as a decimal.
	Version   string `json:"version,omitempty"`
	Bytes     int    `json:"bytes"`
	GzipBytes int    `json:"gzip_bytes,omitzero"`
	ZstdBytes int    `json:"zstd_bytes,omitzero"`
	// PatchBytes is the size of the patch event that led here, if there is one.
	PatchBytes int `json:"patch_bytes,omitzero"`
	// AgeSeconds runs from ChangedAt, when this node first saw the version.
	AgeSeconds float64   `json:"age_seconds"`
	ChangedAt  time.Time `json:"changed_at"`
	// ConfirmedAt is when the source last had it.
	ConfirmedAt time.Time `json:"confirmed_at"`
}

// Register adds the part's admin API.
func (l *Live) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/live", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, l.Status()) })
}

// Status describes the documents as they are now.
func (l *Live) Status() Status {
	current := l.catalog.settings.Load()
	all := Status{Viewers: l.audience.size(), MaxViewers: current.MaxViewers, MaxDocuments: current.MaxDocuments}
	for _, e := range current.entries {
		all.Documents = append(all.Documents, e.status())
	}
	return all
}

func (e *entry) status() DocumentStatus {
	sum := e.summarize()
	status := DocumentStatus{
		Name: e.Name, Source: e.URL, EverySeconds: e.Every.Seconds(), Private: e.isPrivate(),
		Viewers: sum.viewers, Stale: sum.stale > 0, Problem: sum.problem, Channel: e.channel.Load(),
		Withdrawn: sum.withdrawn, Troubled: firstTroubled(sum.troubled), TroubledCount: len(sum.troubled),
	}
	if e.keys != nil {
		if err := e.keys.Err(); err != nil {
			status.KeysProblem = err.Error()
		}
	}
	if e.pattern != nil {
		status.Pattern = &PatternStatus{Loaded: sum.loaded, Stale: sum.stale, WithoutVersion: sum.withoutVersion}
	}
	v := sum.latest
	if v == nil {
		return status
	}
	status.Current = &VersionStatus{
		ID: v.id, Version: v.rank.text,
		Bytes: len(v.body), GzipBytes: len(v.gzip), ZstdBytes: len(v.zstd),
		AgeSeconds: time.Since(v.since).Seconds(), ChangedAt: v.since, ConfirmedAt: sum.confirmed,
	}
	if v.patch != nil {
		status.Current.PatchBytes = len(v.patch.text)
	}
	return status
}

// firstTroubled sorts by state, which happens to put the worst first.
func firstTroubled(all []Trouble) []Trouble {
	slices.SortFunc(all, func(a, b Trouble) int {
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(a.Document, b.Document))
	})
	return all[:min(len(all), maxTroubled)]
}
