package postgres

import "hotpath/internal/events/sink"

// Each COPY has a cost of its own, which speaks for large groups. Their limit in events bounds the
// NULLs in the rows of a wide table.
const (
	maxGroupSize   = 6 << 20
	maxGroupEvents = 10_000
)

// A group is a request's events of one source that are tried in one transaction.
type group struct {
	source  string
	request []sink.Record
	places  []int
	size    int
}

func groupsOf(request []sink.Record) (groups []*group) {
	open := map[string]*group{}
	for place, r := range request {
		source := r.Line.Source()
		g := open[source]
		if g == nil || g.size+len(r.Line) > maxGroupSize || len(g.places) == maxGroupEvents {
			g = &group{source: source, request: request}
			groups, open[source] = append(groups, g), g
		}
		g.places = append(g.places, place)
		g.size += len(r.Line)
	}
	return groups
}

func (g *group) lines() []string {
	lines := make([]string, len(g.places))
	for i, place := range g.places {
		lines[i] = string(g.request[place].Line)
	}
	return lines
}
