package edit

import (
	"bytes"
	"slices"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/jsonpath"
)

// ForBlocked is the step that readies a blocked event for storing. That event is as it came, so this
// hides what the given steps and the rules would have hidden, wherever that is now.
func ForBlocked(built []step.Step, rules *privacy.Rules) step.Step { return newConcealer(built, rules) }

// ForRejected is ForBlocked for a rejected event, its envelope or a broken body. The function returns what
// may be kept of that, or else nil. It is nil itself if the steps and the rules hide nothing.
func ForRejected(built []step.Step, rules *privacy.Rules) func(sent []byte) []byte {
	c := newConcealer(built, rules)
	if c.atDestination.IsEmpty() {
		return nil
	}
	return c.hideInRejected
}

// MovesOrRemoves reports whether the steps have a say in what ForBlocked and ForRejected hide.
func MovesOrRemoves(built []step.Step) bool {
	c := newConcealer(built, nil)
	return len(c.moves) > 0 || len(c.removed) > 0
}

func newConcealer(built []step.Step, rules *privacy.Rules) *concealer {
	c := &concealer{rules: rules}
	for _, s := range built {
		switch s := s.(type) {
		case *remover:
			c.removals = step.Join(c.removals, step.Of(s))
			c.removed = append(c.removed, s.anywhere)
		case mover:
			c.moves = append(c.moves, s...)
		}
	}
	c.moves = slices.DeleteFunc(c.moves, func(m move) bool {
		return m.array == nil && slices.Equal(m.from, []string{"event"}) // A track cannot do without it.
	})
	c.atDestination = step.Join(c.removals, rules.AtSink())
	return c
}

// A concealer hides values in an event that has not passed the steps, whatever their conditions say.
type concealer struct {
	removals, atDestination step.Chain
	rules                   *privacy.Rules
	moves                   []move
	// removed selects what removals do, at every depth.
	removed []*jsonpath.State
}

func (c *concealer) Apply(e *step.Event) step.Verdict {
	work := eventOf(e.Line)
	c.removals.Run(work)
	hidden := c.rules.ApplyToRejected(work.Line)
	if hidden == nil {
		return step.TooLarge
	}
	work = eventOf(hidden)
	c.hideUnmoved(work, c.moves)
	keepAnID(work)
	line, err := event.Restore((*e.Scratch())[:0], work.Line, e.Line, nil)
	if err != nil { // Only its size can be at fault.
		return step.TooLarge
	}
	e.Replace(line)
	return step.Pass
}

// hideUnmoved treats each value that would have been moved as it would have been treated at its destination.
func (c *concealer) hideUnmoved(e *step.Event, moves []move) {
	for i := range moves {
		m := &moves[i]
		m.each(e, m.from, func(object *step.Event, value []byte) {
			if left := c.leftAfter(m, moves[i+1:], value); left == nil {
				object.Delete(m.from...)
			} else {
				object.Set(left, m.from...)
			}
		})
	}
}

// leftAfter returns what would be left of a value after a move and the later ones, or nil.
func (c *concealer) leftAfter(m *move, later []move, value []byte) (left []byte) {
	if len(value) > event.MaxEventSize { // Steps cannot edit it.
		return nil
	}
	moved := m.example(0, m.to, value)
	moved.MayBeHashed = true
	c.atDestination.Run(moved)
	c.hideUnmoved(moved, later)
	m.each(moved, m.to, func(_ *step.Event, value []byte) { left = bytes.Clone(value) })
	return left
}

// hideInRejected follows each path at every depth, since an event may have been wrapped or nested by mistake.
func (c *concealer) hideInRejected(sent []byte) []byte {
	kept := privacy.CompactObject(sent)
	for _, paths := range c.removed {
		kept = replaceAll(kept, paths, func([]byte) []byte { return nil })
	}
	kept = c.rules.ApplyToRejected(kept)
	for i := range c.moves {
		m := &c.moves[i]
		kept = replaceAll(kept, m.anywhere, func(value []byte) []byte { return c.leftAfter(m, c.moves[i+1:], value) })
	}
	return kept
}

// replaceAll puts in the place of each selected value what with returns, and removes it for nil. The result
// is nil if the object is, or is too large to edit.
func replaceAll(object []byte, paths *jsonpath.State, with func(value []byte) []byte) []byte {
	if object == nil {
		return nil
	}
	e := eventOf(object)
	changes, mustChange := e.Splicer(), false
	e.Find(paths, func(f step.Field, _ []int) bool {
		switch text := with(e.Value(f)); {
		case bytes.Equal(text, e.Value(f)):
			return false
		case text == nil:
			changes.Add(step.Removal(f))
		default:
			changes.Add(step.Change{From: f.Start, To: f.End, Text: text})
		}
		mustChange = true
		return false
	})
	if mustChange && !changes.Done() {
		return nil
	}
	return e.Line
}
