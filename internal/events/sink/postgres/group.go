package postgres

import (
	"slices"

	"hotpath/internal/events/sink"
)

// A group is a request's events of one source, which are tried in one transaction.
type group struct {
	source string
	lines  []string
	places []int
}

func groupsOf(request []sink.Record) (groups []*group) {
	bySource := map[string]*group{}
	for place, r := range request {
		source := r.Line.Source()
		g := bySource[source]
		if g == nil {
			g = &group{source: source}
			groups, bySource[source] = append(groups, g), g
		}
		g.lines, g.places = append(g.lines, string(r.Line)), append(g.places, place)
	}
	return groups
}

// placesOf lists in order where the groups' events are in their request.
func placesOf(groups []*group) (places []int) {
	for _, g := range groups {
		places = append(places, g.places...)
	}
	slices.Sort(places)
	return places
}
