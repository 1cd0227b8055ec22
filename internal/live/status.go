package live

import (
	"time"

	"hotpath/internal/platform/config"
)

// Status is the answer to GET /api/live.
type Status struct {
	Viewers    int              `json:"viewers"`
	MaxViewers int              `json:"max_viewers"`
	Documents  []DocumentStatus `json:"documents"`
}

// DocumentStatus describes one document.
type DocumentStatus struct {
	Name         string     `json:"name"`
	Source       config.URL `json:"source"`
	EverySeconds float64    `json:"every_seconds"`
	Viewers      int        `json:"viewers"`
	// Stale is true while Current is served in spite of a Problem.
	Stale bool `json:"stale"`
	// Current is nil before the first good version.
	Current *VersionStatus `json:"current"`
	// Problem is nil if the last read was good.
	Problem *Problem `json:"problem"`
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

// A Problem is why the last read gave no version.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Since is when reads began to fail.
	Since time.Time `json:"since"`
}

// Status describes the documents as they are now.
func (l *Live) Status() Status {
	all := Status{MaxViewers: l.config.MaxViewers}
	for _, d := range l.documents {
		s := d.state.Load()
		one := DocumentStatus{Name: d.Name, Source: d.URL, EverySeconds: d.Every.Seconds(), Viewers: d.audience.size(), Stale: s.stale(), Problem: s.problem}
		if v := s.version; v != nil {
			one.Current = &VersionStatus{
				ID: v.id, Version: v.rank.text,
				Bytes: len(v.body), GzipBytes: len(v.gzip), ZstdBytes: len(v.zstd),
				AgeSeconds: time.Since(v.since).Seconds(), ChangedAt: v.since, ConfirmedAt: s.confirmed,
			}
			if v.patch != nil {
				one.Current.PatchBytes = len(v.patch.text)
			}
		}
		all.Viewers += one.Viewers
		all.Documents = append(all.Documents, one)
	}
	return all
}
