package filter

import (
	"slices"

	"hotpath/internal/events/step"
)

// An Earlier filter still applies to the records below Until, which came before it was replaced.
type Earlier struct {
	Until  uint64 `json:"until_seq"`
	Filter Config `json:"filter"`
}

// A History says which filter applies to which records of the spool.
type History struct {
	Earlier []Earlier
	Latest  Config
}

// Chain is for the records from that number on.
func (h History) Chain(from uint64) step.Chain {
	if slices.ContainsFunc(h.Earlier, func(e Earlier) bool { return from < e.Until }) {
		return step.Of(&h)
	}
	return h.Latest.Chain()
}

// Apply implements step.Step.
func (h *History) Apply(e *step.Event) step.Verdict {
	for i := range h.Earlier {
		if e.Seq < h.Earlier[i].Until {
			return h.Earlier[i].Filter.Apply(e)
		}
	}
	return h.Latest.Apply(e)
}
