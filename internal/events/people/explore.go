package people

import (
	"context"
	"slices"
)

// A Source is a place that stores events, such as an archive or a database.
type Source interface {
	// Sightings visits the events that have a userId, and whose userId, anonymousId or alias's
	// previousId is among ids. Of those with the same three ids, it may leave out all but the
	// earliest. It never calls visit from two goroutines at once, and its cost grows with the number
	// of events plus that of ids.
	Sightings(ctx context.Context, ids []string, visit func(Sighting)) error
}

// Explore adds what the sources know of these userIds or anonymousIds: the users' earlier and later
// ids, the devices of all those, and who else has used each device. It asks each source twice, and
// again for each step of an alias between users.
func (g *Graph) Explore(ctx context.Context, ids []string, sources ...Source) error {
	asked := map[string]bool{}
	for {
		var unasked []string
		g.surroundings(ids, func(id string) {
			if !asked[id] && !g.placeholders.Has(id) {
				asked[id] = true
				unasked = append(unasked, id)
			}
		})
		if len(unasked) == 0 {
			return nil
		}
		slices.Sort(unasked)
		for _, source := range sources {
			if err := source.Sightings(ctx, unasked, g.Add); err != nil {
				return err
			}
		}
	}
}

// surroundings visits the ids on which the answers about these depend, as far as is known yet.
func (g *Graph) surroundings(ids []string, visit func(id string)) {
	done := map[string]bool{}
	for _, id := range ids {
		for _, user := range g.relatives(id) {
			if done[user] {
				continue
			}
			done[user] = true
			visit(user)
			for named := range g.users[user] {
				visit(named)
			}
		}
	}
}
