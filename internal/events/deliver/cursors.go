package deliver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hotpath/internal/events/spool"
)

// No sink's name can have a plus sign.
const replaySuffix = "+replay"

// cursorName ignores case, as the file system may.
func cursorName(sink string) string       { return strings.ToLower(sink) }
func replayCursorName(sink string) string { return cursorName(sink) + replaySuffix }

func configured(targets []Config, sink string) bool {
	return slices.ContainsFunc(targets, func(t Config) bool { return cursorName(t.Name) == cursorName(sink) })
}

// matchCursors leaves the spool with a cursor for each target and none for other sinks. It changes
// nothing if that would abandon events.
func matchCursors(log *spool.Log, targets []Config) error {
	head, _ := log.Head()
	var orphans []*spool.Cursor
	var errs []error
	cursors := log.Cursors()
	for _, name := range slices.Sorted(maps.Keys(cursors)) {
		sink, isReplay := strings.CutSuffix(name, replaySuffix)
		if configured(targets, sink) {
			continue
		}
		orphans = append(orphans, cursors[name])
		if at := cursors[name].Mark().At; at.Before(head) && !isReplay {
			errs = append(errs, fmt.Errorf("the sink %s is no longer configured, but %d events wait for it; put it back, or run `hotpath forget --sink %[1]s`", sink, head.Seq-at.Seq))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return replaceCursors(log, targets, orphans)
}

// replaceCursors starts new targets at the oldest undelivered record, and only then deletes the old
// cursors: a sink that is renamed takes over its own backlog.
func replaceCursors(log *spool.Log, targets []Config, old []*spool.Cursor) error {
	cursors := log.Cursors()
	start, found := log.Oldest(), false
	for name, c := range cursors {
		if at := c.Mark().At; !strings.HasSuffix(name, replaySuffix) && (!found || at.Before(start)) {
			start, found = at, true
		}
	}
	for _, t := range targets {
		if cursors[cursorName(t.Name)] == nil {
			if _, err := log.NewCursor(cursorName(t.Name), spool.Mark{At: start}); err != nil {
				return fmt.Errorf("sink %s: %w", t.Name, err)
			}
		}
	}
	for _, c := range old {
		if err := c.Delete(); err != nil {
			return err
		}
	}
	return nil
}

// Forget deletes the cursor of a sink that is no longer among the targets, and returns how many
// events it had not got. No Service may be running on the spool.
func Forget(log *spool.Log, targets []Config, sink string) (abandoned uint64, err error) {
	cursors := log.Cursors()
	cursor := cursors[cursorName(sink)]
	switch {
	case configured(targets, sink):
		return 0, fmt.Errorf("the sink %s is still configured; remove it from the settings first", sink)
	case cursor == nil:
		return 0, fmt.Errorf("the spool knows no sink called %q, only %q", sink, slices.Sorted(maps.Keys(cursors)))
	}
	head, _ := log.Head()
	return head.Seq - cursor.Mark().At.Seq, replaceCursors(log, targets, []*spool.Cursor{cursor})
}
