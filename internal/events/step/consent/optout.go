package consent

import (
	"iter"
	"slices"
	"strings"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// A Recipient is a sink, as an event's `integrations` knows it. The zero Recipient is the team's own
// storage, which no event can opt out of.
type Recipient struct {
	IsDestination, IsWarehouse bool
	// Names are a destination's, and match in any case.
	Names []string
	// SkipsUpdates is for a sink that never gets an UpdateEvent.
	SkipsUpdates bool
}

// HeedsOptOuts reports whether an event can opt out of the sink at all.
func (r *Recipient) HeedsOptOuts() bool { return r.IsDestination || r.IsWarehouse }

// IsOptedOut reports whether an event's `integrations` keeps it from the sink.
func (r *Recipient) IsOptedOut(e *step.Event) bool {
	var isNamed, onlyNamed bool
	for quoted, value := range members(e.Get("integrations")) {
		switch key := string(rawjson.Text(quoted)); {
		case r.IsWarehouse:
			if strings.EqualFold(key, "Warehouses") && (isFalse(value) || turnsAllOff(value)) {
				return true
			}
		case strings.EqualFold(key, "All"):
			onlyNamed = onlyNamed || isFalse(value)
		case slices.ContainsFunc(r.Names, func(name string) bool { return strings.EqualFold(name, key) }):
			if isFalse(value) {
				return true
			}
			isNamed = isNamed || string(value) == "true" || value[0] == '{'
		}
	}
	return onlyNamed && !isNamed
}

func turnsAllOff(options []byte) bool {
	for key, value := range members(options) {
		if isFalse(value) && strings.EqualFold(string(rawjson.Text(key)), "all") {
			return true
		}
	}
	return false
}

func isFalse(value []byte) bool { return string(value) == "false" }

// members yields nothing of a value that is no object.
func members(value []byte) iter.Seq2[[]byte, []byte] {
	if len(value) == 0 || value[0] != '{' {
		value = nil
	}
	return rawjson.Members(value)
}

// Locations lists the values that IsOptedOut reads.
func (r *Recipient) Locations() (all []jsonpath.Location) {
	if r.IsWarehouse {
		all = append(all, jsonpath.Location{"integrations", "Warehouses", "all"})
	}
	if r.IsDestination {
		for _, name := range append([]string{"All"}, r.Names...) {
			all = append(all, jsonpath.Location{"integrations", name})
		}
	}
	return all
}
