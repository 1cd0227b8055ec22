package deliver

import (
	"hotpath/internal/events/event"
)

// An earlierFilter still applies to the records below Until, which came before it was replaced.
type earlierFilter struct {
	Until  uint64       `json:"until_seq"`
	Filter FilterConfig `json:"filter"`
}

// filters says which filter applies to which records. It is never changed.
type filters struct {
	earlier []earlierFilter
	latest  FilterConfig
}

func (f *filters) pass(seq uint64, line event.Line) bool {
	for i := range f.earlier {
		if seq < f.earlier[i].Until {
			return f.earlier[i].Filter.Matches(line)
		}
	}
	return f.latest.Matches(line)
}
