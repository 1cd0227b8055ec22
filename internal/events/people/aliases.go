package people

import "slices"

// later returns the userId that the earliest alias from a userId leads to, or "" if there is none.
func (g *Graph) later(user string) string {
	if g.aliases[user] == nil || !g.IsUser(user) {
		return ""
	}
	return g.aliases[user].first.user
}

// path returns a userId and those that it leads to within [MaxSteps], each once.
func (g *Graph) path(user string) []string {
	path := []string{user}
	for range MaxSteps {
		user = g.later(user)
		if user == "" || slices.Contains(path, user) {
			break
		}
		path = append(path, user)
	}
	return path
}

// Person returns the personId of a userId: the id at the end of its aliases, or the least of a cycle.
func (g *Graph) Person(user string) string {
	path := g.path(user)
	last := path[len(path)-1]
	if start := slices.Index(path, g.later(last)); start >= 0 {
		return slices.Min(path[start:])
	}
	return last
}

// Earlier returns the other userIds whose aliases lead to this one within [MaxSteps], in order.
func (g *Graph) Earlier(user string) (earlier []string) {
	reached := []string{user}
	for range MaxSteps {
		reached = g.oneStepBefore(reached)
		earlier = append(earlier, reached...)
	}
	slices.Sort(earlier)
	return slices.DeleteFunc(slices.Compact(earlier), func(id string) bool { return id == user })
}

func (g *Graph) oneStepBefore(users []string) (before []string) {
	for _, user := range users {
		for id := range g.users[user] {
			if g.later(id) == user {
				before = append(before, id)
			}
		}
	}
	return before
}

// relatives returns every userId that may be the same person as this one, and some more than once.
func (g *Graph) relatives(user string) []string {
	relatives := g.path(user)
	for _, later := range g.path(user) {
		relatives = append(relatives, g.Earlier(later)...)
	}
	return relatives
}
