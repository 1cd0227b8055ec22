package ledger

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/consent"
	"hotpath/internal/platform/config"
)

// No sink's name can have a plus sign.
const replaySuffix = "+replay"

// CursorName ignores case, as the file system may.
func CursorName(sink string) string { return strings.ToLower(sink) }

// ReplayCursorName is that of the sink's replay.
func ReplayCursorName(sink string) string { return CursorName(sink) + replaySuffix }

// A Start brings a spool's cursors and its list in line with the settings, before anything is delivered.
type Start struct {
	Spool *spool.Log
	List  *List
	Sinks []Settings
	Log   *slog.Logger
}

// IsConfigured reports whether the settings have a sink.
func (o Start) IsConfigured(name string) bool {
	return slices.ContainsFunc(o.Sinks, func(c Settings) bool { return CursorName(c.Name) == CursorName(name) })
}

// Matched is what a start has found out about the sinks.
type Matched struct {
	// Removed has the sinks that a reload removed, and that are still owed events.
	Removed []Entry
	// Lost has the names of the cursors that were lost.
	Lost []string
}

// Match leaves the spool and the list with the configured sinks, and the removed ones that are
// still owed events. It deletes nothing if that would abandon events.
func (o Start) Match() (m Matched, err error) {
	m.Lost, err = o.restoreCursors()
	if err != nil {
		return m, err
	}
	head, _ := o.Spool.Head()
	cursors := o.Spool.Cursors()
	var obsolete []string
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(cursors)) {
		sink, isReplay := strings.CutSuffix(name, replaySuffix)
		listed := o.List.Get(sink)
		at, end := cursors[name].Mark().At, listed.End()
		switch {
		case o.IsConfigured(sink):
		case !isReplay && end != nil && at.Before(*end):
			m.Removed = append(m.Removed, listed)
		case !isReplay && end == nil && at.Before(head):
			errs = append(errs, fmt.Errorf("the sink %s is no longer configured, but %d events wait for it; put it back, or run `hotpath forget --sink %[1]s`", sink, head.Seq-at.Seq))
		default:
			obsolete = append(obsolete, name)
		}
	}
	if len(errs) > 0 {
		return m, errors.Join(errs...)
	}
	return m, o.replaceCursors(obsolete)
}

// restoreCursors gives a cursor back to each listed sink that has none, or a damaged one.
func (o Start) restoreCursors() (lost []string, err error) {
	cursors := o.Spool.Cursors()
	for name, listed := range o.List.All() {
		cursor := cursors[name]
		mark, fromCopy := restartingPoint(o.Spool, &listed)
		// The copy is written after the cursor, so a cursor that is behind it is from a backup.
		outdated := cursor != nil && fromCopy && cursor.Mark().At.Seq < listed.Mark.At
		switch {
		case cursor != nil && !cursor.Rebuilt() && !outdated:
			continue
		case !o.IsConfigured(name):
			if cursor == nil && listed.RemovedAt == nil {
				o.Log.Warn("a sink that is no longer configured has no cursor, so it is not known whether events waited for it", "sink", listed.Name)
			}
			continue
		case fromCopy:
			o.Log.Error("the archive has lost its cursor, and goes on from its last published range", "sink", listed.Name, "record", mark.At.Seq)
		default:
			o.Log.Error("the sink has lost its cursor, and starts again from the oldest retained event, which repeats events", "sink", listed.Name, "record", mark.At.Seq)
		}
		if _, err := o.Spool.NewCursor(name, mark); err != nil {
			return nil, fmt.Errorf("sink %s: %w", listed.Name, err)
		}
		lost = append(lost, name)
	}
	return lost, nil
}

// restartingPoint is where a sink goes on without its cursor.
func restartingPoint(events *spool.Log, listed *Entry) (mark spool.Mark, fromCopy bool) {
	head, _ := events.Head()
	copied := listed.Mark
	if copied == nil || head.Seq < max(copied.At, copied.Promised) {
		return spool.Mark{At: events.Oldest()}, false
	}
	mark = spool.Mark{At: spool.Position{Seq: copied.At}, Promised: spool.Position{Seq: copied.Promised}, Note: copied.Note}
	// Retention may have taken records since the copy, which a filter had passed over. Without a
	// filter the archive was owed them all, and its reader reports those that are gone.
	if !mark.At.Before(mark.Promised) && !listed.Filters().Chain(mark.At.Seq, consent.Recipient{}).IsEmpty() {
		mark.At = spool.Later(mark.At, events.Oldest())
	}
	return mark, true
}

// replaceCursors starts new sinks at the oldest undelivered record, and only then deletes the
// obsolete cursors: a sink that is renamed takes over its own backlog. The list is written last, so
// that a crash never makes a new sink look like one that has lost its cursor.
func (o Start) replaceCursors(obsolete []string) error {
	cursors := o.Spool.Cursors()
	start := o.oldestUndelivered()
	for _, c := range o.Sinks {
		if cursors[CursorName(c.Name)] != nil {
			continue
		}
		if _, err := o.Spool.NewCursor(CursorName(c.Name), spool.Mark{At: start}); err != nil {
			return fmt.Errorf("sink %s: %w", c.Name, err)
		}
	}
	for _, name := range obsolete {
		if err := cursors[name].Delete(); err != nil {
			return err
		}
	}

	cursors = o.Spool.Cursors()
	var filterChanged bool
	err := o.List.Force(func(sinks Entries) {
		maps.DeleteFunc(sinks, func(name string, _ Entry) bool { return cursors[name] == nil })
		for _, settings := range o.Sinks {
			name := CursorName(settings.Name)
			listed, known := sinks[name]
			if !known {
				listed.Filter = settings.Filter
			}
			filterChanged = filterChanged || !config.Same(&listed.Filter, &settings.Filter)
			mark := cursors[name].Mark()
			listed.Update(settings, mark.At, mark.Promised)
			sinks[name] = listed
		}
	})
	// A full disk must not stop a start, which is what empties it. But with the wrong filter on file,
	// a crash would repeat a batch with other events.
	if err != nil && !filterChanged {
		o.Log.Warn("starting with a list of sinks that is out of date", "error", err)
		return nil
	}
	return err
}

// oldestUndelivered leaves out replays, and sinks that a reload has removed.
func (o Start) oldestUndelivered() spool.Position {
	var places []uint64
	for name, cursor := range o.Spool.Cursors() {
		listed := o.List.Get(name)
		if !strings.HasSuffix(name, replaySuffix) && listed.RemovedAt == nil {
			places = append(places, cursor.Mark().At.Seq)
		}
	}
	if len(places) == 0 {
		return o.Spool.Oldest()
	}
	return spool.Position{Seq: slices.Min(places)}
}

// Forget deletes the cursors of a sink that is not configured.
func (o Start) Forget(sink string) error {
	if _, err := o.restoreCursors(); err != nil {
		return err
	}
	obsolete := []string{CursorName(sink)}
	if o.Spool.Cursors()[ReplayCursorName(sink)] != nil {
		obsolete = append(obsolete, ReplayCursorName(sink))
	}
	return o.replaceCursors(obsolete)
}
