package people_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/people"
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func link(device, user string, second int) people.Sighting {
	return people.Sighting{User: user, Anonymous: device, At: at(second)}
}

func alias(from, to string, second int) people.Sighting {
	return people.Sighting{User: to, Previous: from, At: at(second)}
}

func graphOf(sightings ...people.Sighting) *people.Graph {
	g := people.NewGraph(people.DefaultPlaceholders())
	for _, s := range sightings {
		g.Add(s)
	}
	return g
}

func TestPlaceholdersAreNoIDs(t *testing.T) {
	defaults := people.DefaultPlaceholders()
	for _, id := range []string{"", "0", "00000000-0000-0000-0000-000000000000", "NULL", "nan", "-1", "[Object object]"} {
		if !defaults.Has(id) {
			t.Errorf("%q passes for an id", id)
		}
	}
	for _, id := range []string{"10", "-10", "nullable", "0-0-1"} {
		if defaults.Has(id) {
			t.Errorf("%q is taken for a placeholder", id)
		}
	}
	if own := (people.Placeholders{"n/a"}); !own.Has("N/A") || !own.Has("0") || own.Has("guest") {
		t.Error("a list must replace the words, and leave the zeros")
	}
}

func TestWhoseAnAnonymousEventIs(t *testing.T) {
	g := graphOf(link("tablet", "bo", 10), link("tablet", "al", 20), alias("tablet", "bo", 30), link("tablet", "cy", 30), link("null", "al", 1))
	for i := range people.MaxUsers {
		g.Add(link("desk", fmt.Sprint("u", i), i))
		g.Add(link("kiosk", fmt.Sprint("u", i), i))
	}
	g.Add(alias("kiosk", "al", 9))
	for _, c := range []struct {
		event people.Sighting
		want  string
	}{
		{link("tablet", "", 5), "bo"},
		{link("tablet", "", 11), "al"},
		{link("tablet", "undefined", 20), "al"},
		{link("tablet", "", 21), "bo"},
		{link("tablet", "", 99), "bo"},
		{link("desk", "", 99), "u4"},
		{link("kiosk", "", 1), "kiosk"},
		{link("new", "", 1), "new"},
		{link("null", "", 1), ""},
	} {
		if got := g.PersonOf(c.event); got != c.want {
			t.Errorf("%+v is given to %q, want %q", c.event, got, c.want)
		}
	}
	if got := g.DevicesOf("al"); !slices.Equal(got, []string{"tablet"}) {
		t.Errorf("al has the devices %q", got)
	}
}

func TestAliasesJoinUsers(t *testing.T) {
	for aliases, want := range map[string]string{
		"ab":          "bbcde",
		"ab ac":       "bbcde",
		"aa ab":       "bbcde",
		"ab bc cd de": "deeee",
		"cb bc":       "abbde",
		"ac cd de ec": "cbccc",
		"ab bc cd da": "aaaae",
	} {
		g := graphOf()
		for i, pair := range strings.Fields(aliases) {
			g.Add(alias(pair[:1], pair[1:], i))
			g.Add(link("", pair[:1], 0))
		}
		got := g.Person("a") + g.Person("b") + g.Person("c") + g.Person("d") + g.Person("e")
		if got != want {
			t.Errorf("after %s, abcde are %s, want %s", aliases, got, want)
		}
	}
}

type stored []people.Sighting

func (all stored) Sightings(_ context.Context, ids []string, visit func(people.Sighting)) error {
	for _, s := range all {
		if slices.Contains(ids, s.User) || slices.Contains(ids, s.Anonymous) || slices.Contains(ids, s.Previous) {
			visit(s)
		}
	}
	return nil
}

func TestExploringFindsWhatTheWholeGraphKnows(t *testing.T) {
	describe := func(g *people.Graph, user string) string {
		known := []any{g.Person(user), g.Earlier(user)}
		for _, id := range append(g.Earlier(user), user) {
			for _, device := range g.DevicesOf(id) {
				known = append(known, device, g.UsersOf(device))
			}
		}
		return fmt.Sprint(known)
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		id := func(kind string, n int) string { return fmt.Sprint(kind, 1+random.IntN(n)) }
		var all stored
		for range 12 {
			all = append(all, link(id("d", 4), id("u", 14), random.IntN(9)), alias(id("u", 16), id("u", 14), random.IntN(9)), alias(id("d", 9), id("u", 14), 1))
		}
		explored := graphOf()
		if err := explored.Explore(t.Context(), []string{"u1"}, all); err != nil {
			t.Fatal(err)
		}
		if got, want := describe(explored, "u1"), describe(graphOf(all...), "u1"); got != want {
			t.Fatalf("seed %d: found %s, want %s", seed, got, want)
		}
	}
}

func TestDistinctLeavesItsArgumentAlone(t *testing.T) {
	ids := []string{"b", "a", "b"}
	assert.Equal(t, []string{"a", "b"}, people.Distinct(ids))
	assert.Equal(t, []string{"b", "a", "b"}, ids)
}
