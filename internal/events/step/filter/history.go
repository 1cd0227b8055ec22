package filter

import (
	"math"
	"slices"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/consent"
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
func (h History) Chain(from uint64, to consent.Recipient) step.Chain {
	if !slices.ContainsFunc(h.Earlier, func(e Earlier) bool { return from < e.Until }) {
		return h.Latest.Chain(to)
	}
	var all succession
	for _, e := range h.Earlier {
		all = append(all, tenure{e.Until, e.Filter.filterFor(to)})
	}
	return step.Of(append(all, tenure{math.MaxUint64, h.Latest.filterFor(to)}))
}

// A succession is the step that gives each record to the filter of its time.
type succession []tenure

type tenure struct {
	until  uint64
	filter *filter
}

func (s succession) Apply(e *step.Event) step.Verdict {
	for len(s) > 1 && e.Seq >= s[0].until {
		s = s[1:]
	}
	return s[0].filter.Apply(e)
}
