package watch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/platform/route"
)

const setAsideShown = 50

// SetAside is the reply of GET /api/sinks/{name}/set-aside.
type SetAside struct {
	// Events has the latest of Total, newest first.
	Events []SetAsideEvent `json:"events"`
	Total  int             `json:"total"`
}

// A SetAsideEvent is one file of the set-aside folder.
type SetAsideEvent struct {
	File   string    `json:"file"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	Line   string    `json:"line"`
}

func (s *watcher) serveSetAside(w http.ResponseWriter, r *http.Request) {
	var reply SetAside
	err := context.Canceled
	// A full folder has tens of thousands of files, so this takes turns with the searches.
	s.searching.run(r.Context(), func() { reply, err = s.readSetAside(r.PathValue("name")) })
	if err != nil {
		route.Errorf(http.StatusServiceUnavailable, "folder_failed", "cannot read the set-aside folder: %v", err).Send(w)
		return
	}
	route.SendJSON(w, reply)
}

func (s *watcher) readSetAside(sink string) (reply SetAside, _ error) {
	if !filepath.IsLocal(sink) {
		return reply, nil
	}
	dir := filepath.Join(s.SetAsideDir, sink)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return reply, err
	}
	var all []SetAsideEvent
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), ".json") {
			all = append(all, SetAsideEvent{File: filepath.Join(dir, entry.Name()), Time: info.ModTime().UTC()})
		}
	}
	slices.SortFunc(all, func(a, b SetAsideEvent) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.File, b.File)) })

	reply.Total = len(all)
	for _, e := range all[:min(len(all), setAsideShown)] {
		text, err := os.ReadFile(e.File)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // The operator may be moving it away.
			return reply, err
		}
		line := gjson.GetBytes(text, "event")
		if !gjson.ValidBytes(text) || !line.IsObject() {
			continue
		}
		// An erasure lists its ids first, and removes these files later.
		if compact := line.Get("@ugly").Raw; !s.Erased.List().Hides([]byte(compact), line.Get("receivedAt").Time().UnixMilli()) {
			e.Reason, e.Line = gjson.GetBytes(text, "reason").Str, compact
			reply.Events = append(reply.Events, e)
		}
	}
	return reply, nil
}
