package deliver

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
)

const (
	listVersion = 1
	maxListSize = 64 << 20
)

// A sinkList is the durable record of which sinks a spool has. It tells a sink that has lost its
// cursor from a new one, and holds no secret. docs/storage.md describes its file.
type sinkList struct {
	fs      disk.FS
	path    string
	spoolID string

	mu    sync.Mutex
	sinks listedSinks // replaced, never changed
	// written is the file's content, or "" if that is not known.
	written string
}

// listedSinks goes by the cursors' names.
type listedSinks map[string]listedSink

type listFile struct {
	Version int         `json:"version"`
	Spool   string      `json:"spool"`
	Sinks   listedSinks `json:"sinks"`
}

type listedSink struct {
	Name           string          `json:"name"`
	Required       bool            `json:"required"`
	Filter         FilterConfig    `json:"filter"`
	EarlierFilters []earlierFilter `json:"earlier_filters,omitempty"`
	// ReplayFilter is set while a replay runs, to the filter at the time when it was asked for.
	ReplayFilter *FilterConfig `json:"replay_filter,omitzero"`
	// RemovedAt is set once a reload has removed the sink. It is still owed the records below it.
	RemovedAt *uint64 `json:"removed_at_seq,omitzero"`
	// Mark is a copy of an archive's cursor.
	Mark *listedMark `json:"mark,omitzero"`
}

type listedMark struct {
	At       uint64 `json:"at_seq"`
	Promised uint64 `json:"promised_seq"`
	Note     string `json:"note,omitzero"`
}

func (s *listedSink) filters() filters { return filters{s.EarlierFilters, s.Filter} }

func (s *listedSink) end() *spool.Position {
	if s.RemovedAt == nil {
		return nil
	}
	return &spool.Position{Seq: *s.RemovedAt}
}

// update takes on new settings for a sink whose cursor is at `at`. If they have another filter, it
// applies to the records from `from` on.
func (s *listedSink) update(settings *Config, at, from spool.Position) {
	history := s.EarlierFilters
	changed := !config.Same(&s.Filter, &settings.Filter)
	if changed {
		history = append(slices.Clone(history), earlierFilter{from.Seq, s.Filter})
	}
	s.EarlierFilters = nil
	for _, f := range history {
		if changed {
			f.Until = min(f.Until, from.Seq)
		}
		if at.Seq < f.Until {
			s.EarlierFilters = append(s.EarlierFilters, f)
		}
	}
	s.Name, s.Required, s.Filter, s.RemovedAt = settings.Name, settings.Required, settings.Filter, nil
}

// openList starts an empty list in place of one that is missing, damaged or of another spool.
func openList(files disk.FS, path string, events *spool.Log, log *slog.Logger) (*sinkList, error) {
	list := &sinkList{fs: files, path: path, spoolID: events.ID(), sinks: listedSinks{}}
	content, err := disk.ReadFile(files, path, maxListSize)
	if errors.Is(err, fs.ErrNotExist) {
		return list, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the list of sinks: %w", err)
	}
	var stored listFile
	err = json.Unmarshal(content, &stored)
	switch {
	case stored.Version > listVersion:
		return nil, fmt.Errorf("%s has format version %d, and this release reads up to %d; run a newer hotpath", path, stored.Version, listVersion)
	case err != nil:
		log.Error("the list of sinks is damaged, and is made anew from the settings and the cursors", "file", path, "error", err)
	case stored.Spool != list.spoolID:
		log.Error("the spool is not the one that the sinks were reading; any events that waited in that one are lost",
			"spool", list.spoolID, "earlier_spool", stored.Spool)
		// The names stay, so that each sink is seen to have lost its cursor. Its positions mean nothing here.
		for key, sink := range stored.Sinks {
			list.sinks[key] = listedSink{Name: sink.Name, Filter: sink.Filter}
		}
	default:
		maps.Copy(list.sinks, stored.Sinks)
		list.written = string(content)
	}
	return list, nil
}

func (l *sinkList) all() listedSinks {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sinks
}

func (l *sinkList) get(sink string) (listedSink, bool) {
	listed, ok := l.all()[cursorName(sink)]
	return listed, ok
}

// edit changes the list durably. After an error it is as it was, though the file may not be.
func (l *sinkList) edit(change func(listedSinks)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	sinks := maps.Clone(l.sinks)
	change(sinks)
	return l.store(sinks)
}

// force is edit for a change that holds even if it cannot be written. The next edit then writes it.
func (l *sinkList) force(change func(listedSinks)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sinks = maps.Clone(l.sinks)
	change(l.sinks)
	return l.store(l.sinks)
}

func (l *sinkList) store(sinks listedSinks) error {
	content := append(route.Marshal(listFile{listVersion, l.spoolID, sinks}), '\n')
	if string(content) == l.written {
		return nil
	}
	l.written = ""
	if err := disk.Replace(l.fs, l.path, content); err != nil {
		return fmt.Errorf("cannot write the list of sinks: %w", err)
	}
	l.sinks, l.written = sinks, string(content)
	return nil
}

// copyMarkToList keeps a second copy of an archive's place. Failing to must not hold up an archive
// that is emptying a full disk, and only matters if the cursor is lost as well.
func (l *loop) copyMarkToList() {
	isArchive := l.destination.policy.Exact && l.destination.policy.Window > 0
	if l.isReplay || !isArchive {
		return
	}
	mark := &listedMark{l.mark.At.Seq, l.mark.Promised.Seq, l.mark.Note}
	listed, _ := l.service.list.get(l.feed.name())
	if listed.Mark != nil && listed.Mark.At >= mark.Promised {
		return // Nothing has been published since the last copy.
	}
	err := l.service.list.force(func(sinks listedSinks) {
		listed := sinks[l.cursorName()]
		listed.Mark = mark
		sinks[l.cursorName()] = listed
	})
	if err != nil {
		l.log.Debug("the archive's place is in its cursor only", "error", err)
	}
}
