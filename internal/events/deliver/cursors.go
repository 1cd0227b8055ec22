package deliver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
)

// No sink's name can have a plus sign.
const replaySuffix = "+replay"

// cursorName ignores case, as the file system may.
func cursorName(sink string) string       { return strings.ToLower(sink) }
func replayCursorName(sink string) string { return cursorName(sink) + replaySuffix }

func isConfigured(sinks []Config, name string) bool {
	return slices.ContainsFunc(sinks, func(c Config) bool { return cursorName(c.Name) == cursorName(name) })
}

// matched is what a start has found out about the sinks.
type matched struct {
	// removed stands in for the sinks that a reload removed, and that are still owed events.
	removed []Config
	// lost has the names of the cursors that were lost.
	lost []string
}

// matchCursors leaves the spool and the list with the configured sinks, and the removed ones that are
// still owed events. It deletes nothing if that would abandon events.
func matchCursors(o Options, list *sinkList) (m matched, err error) {
	m.lost, err = restoreCursors(o, list)
	if err != nil {
		return m, err
	}
	head, _ := o.Spool.Head()
	cursors := o.Spool.Cursors()
	var obsolete []string
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(cursors)) {
		sink, isReplay := strings.CutSuffix(name, replaySuffix)
		listed, _ := list.get(sink)
		at, end := cursors[name].Mark().At, listed.end()
		switch {
		case isConfigured(o.Sinks, sink):
		case !isReplay && end != nil && at.Before(*end):
			m.removed = append(m.removed, removedSettings(&listed))
		case !isReplay && end == nil && at.Before(head):
			errs = append(errs, fmt.Errorf("the sink %s is no longer configured, but %d events wait for it; put it back, or run `hotpath forget --sink %[1]s`", sink, head.Seq-at.Seq))
		default:
			obsolete = append(obsolete, name)
		}
	}
	if len(errs) > 0 {
		return m, errors.Join(errs...)
	}
	return m, replaceCursors(o, list, obsolete)
}

// restoreCursors gives a cursor back to each listed sink that has none, or a damaged one.
func restoreCursors(o Options, list *sinkList) (lost []string, err error) {
	cursors := o.Spool.Cursors()
	for name, listed := range list.all() {
		cursor := cursors[name]
		mark, fromCopy := restartingPoint(o.Spool, &listed)
		// The copy is written after the cursor, so a cursor that is behind it is from a backup.
		outdated := cursor != nil && fromCopy && cursor.Mark().At.Seq < listed.Mark.At
		switch {
		case cursor != nil && !cursor.Rebuilt() && !outdated:
			continue
		case !isConfigured(o.Sinks, name):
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
func restartingPoint(events *spool.Log, listed *listedSink) (mark spool.Mark, fromCopy bool) {
	head, _ := events.Head()
	copied := listed.Mark
	if copied == nil || head.Seq < max(copied.At, copied.Promised) {
		return spool.Mark{At: events.Oldest()}, false
	}
	mark = spool.Mark{At: spool.Position{Seq: copied.At}, Promised: spool.Position{Seq: copied.Promised}, Note: copied.Note}
	// Retention may have taken records since the copy, which a filter had passed over. Without a
	// filter the archive was owed them all, and its reader reports those that are gone.
	history := listed.filters()
	if !mark.At.Before(mark.Promised) && !history.passAll(mark.At.Seq) {
		mark.At = later(mark.At, events.Oldest())
	}
	return mark, true
}

// replaceCursors starts new sinks at the oldest undelivered record, and only then deletes the
// obsolete cursors: a sink that is renamed takes over its own backlog. The list is written last, so
// that a crash never makes a new sink look like one that has lost its cursor.
func replaceCursors(o Options, list *sinkList, obsolete []string) error {
	cursors := o.Spool.Cursors()
	start := oldestUndelivered(o.Spool, list)
	for _, c := range o.Sinks {
		if cursors[cursorName(c.Name)] != nil {
			continue
		}
		if _, err := o.Spool.NewCursor(cursorName(c.Name), spool.Mark{At: start}); err != nil {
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
	err := list.force(func(sinks listedSinks) {
		maps.DeleteFunc(sinks, func(name string, _ listedSink) bool { return cursors[name] == nil })
		for i := range o.Sinks {
			settings := &o.Sinks[i]
			name := cursorName(settings.Name)
			listed, known := sinks[name]
			if !known {
				listed.Filter = settings.Filter
			}
			filterChanged = filterChanged || !config.Same(&listed.Filter, &settings.Filter)
			mark := cursors[name].Mark()
			listed.update(settings, mark.At, mark.Promised)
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
func oldestUndelivered(events *spool.Log, list *sinkList) spool.Position {
	var places []uint64
	for name, cursor := range events.Cursors() {
		listed, _ := list.get(name)
		if !strings.HasSuffix(name, replaySuffix) && listed.RemovedAt == nil {
			places = append(places, cursor.Mark().At.Seq)
		}
	}
	if len(places) == 0 {
		return events.Oldest()
	}
	return spool.Position{Seq: slices.Min(places)}
}
