package edit

import (
	"bytes"
	"slices"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/privacy"
)

// ForBlocked is the step that readies a blocked event for storing. That event is as it came, so this
// hides what the given steps and the rules would have hidden, wherever that is now.
func ForBlocked(built []step.Step, rules *privacy.Rules) step.Step {
	c := &concealer{rules: rules}
	for _, s := range built {
		switch s := s.(type) {
		case *remover:
			c.removals = step.Join(c.removals, step.Of(s))
		case mover:
			c.moves = append(c.moves, s...)
		}
	}
	c.atDestination = step.Join(c.removals, rules.AtSink())
	return c
}

type concealer struct {
	removals, atDestination step.Chain
	rules                   *privacy.Rules
	moves                   []move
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
		if m.array == nil && slices.Equal(m.from, []string{"event"}) { // A track cannot do without it.
			continue
		}
		m.each(e, m.from, func(object *step.Event, value []byte) {
			moved := m.example(0, m.to, value)
			moved.MayBeHashed = true
			c.atDestination.Run(moved)
			c.hideUnmoved(moved, moves[i+1:])
			var left []byte
			m.each(moved, m.to, func(_ *step.Event, value []byte) { left = bytes.Clone(value) })
			if left == nil {
				object.Delete(m.from...)
			} else {
				object.Set(left, m.from...)
			}
		})
	}
}
