package ledger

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
	"hotpath/internal/events/step/filter"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
)

const (
	listVersion = 1
	maxListSize = 64 << 20
)

// A List is the durable record of which sinks a spool has. It tells a sink that has lost its
// cursor from a new one, and holds no secret.
type List struct {
	fs      disk.FS
	path    string
	spoolID string

	mu    sync.Mutex
	sinks Entries // replaced, never changed
	// written is the file's content, or "" if that is not known.
	written string
}

// Entries goes by the cursors' names.
type Entries map[string]Entry

// Change edits one sink's entry.
func (e Entries) Change(sink string, change func(*Entry)) {
	entry := e[CursorName(sink)]
	change(&entry)
	e[CursorName(sink)] = entry
}

// Restore undoes the edits since before. It keeps the marks, which archives have gone on writing.
func (e Entries) Restore(before Entries) {
	for name, now := range e {
		entry, ok := before[name]
		if !ok {
			delete(e, name)
			continue
		}
		entry.Mark = now.Mark
		e[name] = entry
	}
}

type listFile struct {
	Version int     `json:"version"`
	Spool   string  `json:"spool"`
	Sinks   Entries `json:"sinks"`
}

// An Entry is what the list has of one sink.
type Entry struct {
	Name           string           `json:"name"`
	Required       bool             `json:"required"`
	Filter         filter.Config    `json:"filter"`
	EarlierFilters []filter.Earlier `json:"earlier_filters,omitempty"`
	// ReplayFilter is set while a replay runs, to the filter at the time when it was asked for.
	ReplayFilter *filter.Config `json:"replay_filter,omitzero"`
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

// Settings are those of a sink's that the list keeps.
type Settings struct {
	Name     string
	Required bool
	Filter   filter.Config
}

// Filters has the filter for each record.
func (s *Entry) Filters() filter.History {
	return filter.History{Earlier: s.EarlierFilters, Latest: s.Filter}
}

// End is where a removed sink is done, and nil for any other.
func (s *Entry) End() *spool.Position {
	if s.RemovedAt == nil {
		return nil
	}
	return &spool.Position{Seq: *s.RemovedAt}
}

// Update takes on new settings for a sink whose cursor is at `at`. If they have another filter, it
// applies to the records from `from` on.
func (s *Entry) Update(settings Settings, at, from spool.Position) {
	history := s.EarlierFilters
	changed := !config.Same(&s.Filter, &settings.Filter)
	if changed {
		history = append(slices.Clone(history), filter.Earlier{Until: from.Seq, Filter: s.Filter})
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

// OpenList starts an empty list in place of one that is missing, damaged or of another spool.
func OpenList(files disk.FS, path string, events *spool.Log, log *slog.Logger) (*List, error) {
	list := &List{fs: files, path: path, spoolID: events.ID(), sinks: Entries{}}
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
			list.sinks[key] = Entry{Name: sink.Name, Filter: sink.Filter}
		}
	default:
		maps.Copy(list.sinks, stored.Sinks)
		list.written = string(content)
	}
	return list, nil
}

// All is not to be changed.
func (l *List) All() Entries {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sinks
}

// Get is zero for a sink that is not listed.
func (l *List) Get(sink string) Entry { return l.All()[CursorName(sink)] }

// Edit changes the list durably. After an error it is as it was, though the file may not be.
func (l *List) Edit(change func(Entries)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	sinks := maps.Clone(l.sinks)
	change(sinks)
	return l.store(sinks)
}

// Force is Edit for a change that holds even if it cannot be written. The next edit then writes it.
func (l *List) Force(change func(Entries)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sinks = maps.Clone(l.sinks)
	change(l.sinks)
	return l.store(l.sinks)
}

func (l *List) store(sinks Entries) error {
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

// CopyMark keeps a second copy of an archive's place, so that even a lost cursor repeats nothing.
func (l *List) CopyMark(sink string, mark spool.Mark) error {
	if last := l.Get(sink).Mark; last != nil && last.At >= mark.Promised.Seq {
		return nil // Nothing has been published since.
	}
	return l.Force(func(sinks Entries) {
		sinks.Change(sink, func(e *Entry) { e.Mark = &listedMark{mark.At.Seq, mark.Promised.Seq, mark.Note} })
	})
}
