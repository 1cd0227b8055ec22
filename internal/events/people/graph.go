package people

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Graph holds the links between ids, and answers by the rule. Sightings may be added in any order
// and more than once. It is not safe for concurrent use.
type Graph struct {
	placeholders Placeholders
	// users has, for every userId that has been seen, the ids that its events name beside it.
	users map[string]map[string]bool
	// devices has the links by anonymousId, and aliases those by previousId. They are kept apart
	// since a later sighting may show that a previousId is a userId.
	devices, aliases map[string]*links
	// timelines has those that have been asked for since the last sighting, by device.
	timelines map[string][]link
}

// A link ties an id to a user at a time, in milliseconds.
type link struct {
	at   int64
	user string
}

func (l link) compare(other link) int {
	return cmp.Or(cmp.Compare(l.at, other.at), strings.Compare(l.user, other.user))
}

// links are those from one id. Once they are a crowd's, no more are kept but the first.
type links struct {
	first link
	times map[string][]int64
}

func addLink(byID map[string]*links, id string, l link) {
	from := byID[id]
	if from == nil {
		from = &links{first: l, times: map[string][]int64{}}
		byID[id] = from
	}
	if l.compare(from.first) < 0 {
		from.first = l
	}
	if len(from.times) <= MaxUsers {
		from.times[l.user] = append(from.times[l.user], l.at)
	}
}

// NewGraph returns a graph with no links.
func NewGraph(placeholders Placeholders) *Graph {
	return &Graph{placeholders, map[string]map[string]bool{}, map[string]*links{}, map[string]*links{}, map[string][]link{}}
}

// Add takes note of an event.
func (g *Graph) Add(s Sighting) {
	if g.placeholders.Has(s.User) {
		return
	}
	clear(g.timelines)
	if !g.IsUser(s.User) {
		g.users[s.User] = map[string]bool{}
	}
	l := link{s.At.UnixMilli(), s.User}
	if !g.placeholders.Has(s.Anonymous) {
		addLink(g.devices, s.Anonymous, l)
		g.users[s.User][s.Anonymous] = true
	}
	if !g.placeholders.Has(s.Previous) && s.Previous != s.User {
		addLink(g.aliases, s.Previous, l)
		g.users[s.User][s.Previous] = true
	}
}

// IsUser reports whether any event has id as its userId.
func (g *Graph) IsUser(id string) bool { return g.users[id] != nil }

// linkTimes returns when each user was linked to a device, by events and by aliases.
func (g *Graph) linkTimes(device string) map[string][]int64 {
	var byEvents map[string][]int64
	if from := g.devices[device]; from != nil {
		byEvents = from.times
	}
	if g.aliases[device] == nil || g.IsUser(device) {
		return byEvents
	}
	all := maps.Clone(g.aliases[device].times)
	for user, times := range byEvents {
		all[user] = slices.Concat(all[user], times)
	}
	return all
}

// IsCrowded reports whether a device is linked to more than [MaxUsers] users, and so links nothing.
func (g *Graph) IsCrowded(device string) bool { return len(g.linkTimes(device)) > MaxUsers }

// UsersOf returns the userIds that a device is linked to, in order. More than one share it. A
// crowd's device and a placeholder have none.
func (g *Graph) UsersOf(device string) []string {
	if g.IsCrowded(device) {
		return nil
	}
	return slices.Sorted(maps.Keys(g.linkTimes(device)))
}

// DevicesOf returns the devices that are linked to a userId, in order. None is a crowd's.
func (g *Graph) DevicesOf(user string) (devices []string) {
	for id := range g.users[user] {
		if times := g.linkTimes(id); len(times) <= MaxUsers && times[user] != nil {
			devices = append(devices, id)
		}
	}
	slices.Sort(devices)
	return devices
}

// UserOf returns the userId that an event belongs to, before any alias is followed, or "" for none.
// On a shared device that takes every link, not only the first of each user.
func (g *Graph) UserOf(s Sighting) string {
	if !g.placeholders.Has(s.User) {
		return s.User
	}
	timeline := g.timeline(s.Anonymous)
	if len(timeline) == 0 {
		return ""
	}
	next, _ := slices.BinarySearchFunc(timeline, link{at: s.At.UnixMilli()}, link.compare)
	return timeline[min(next, len(timeline)-1)].user
}

// timeline returns a device's links in order, with only the least user at each time. It is kept, since
// a sender can give one device any number of links and of events.
func (g *Graph) timeline(device string) []link {
	timeline, isKept := g.timelines[device]
	if isKept {
		return timeline
	}
	if byUser := g.linkTimes(device); len(byUser) <= MaxUsers {
		for user, times := range byUser {
			for _, at := range times {
				timeline = append(timeline, link{at, user})
			}
		}
	}
	slices.SortFunc(timeline, link.compare)
	timeline = slices.CompactFunc(timeline, func(a, b link) bool { return a.at == b.at })
	g.timelines[device] = timeline
	return timeline
}

// PersonOf returns an event's personId, or "" if it has only placeholders.
func (g *Graph) PersonOf(s Sighting) string {
	if user := g.UserOf(s); user != "" {
		return g.Person(user)
	}
	return g.placeholders.Real(s.Anonymous)
}
