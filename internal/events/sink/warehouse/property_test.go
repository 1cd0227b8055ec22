package warehouse

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A generator makes objects whose keys collide and whose types drift. Each number and string has a
// serial number of seven digits, by which it can be found again.
type generator struct {
	*rand.Rand
	serial int
}

var serialNumber = regexp.MustCompile(`\b7\d{6}\b`)

func (g *generator) object(depth int) string {
	keys := []string{"a", "A", "b", "a_b", "aB", "id", "rowid", "context", "", "é", `\u0000`, `\ufffd`, `\"`, strings.Repeat("k", 30), strings.Repeat("k", 31)}
	var members []string
	for _, i := range g.Perm(len(keys))[:g.IntN(6)] {
		members = append(members, `"`+keys[i]+`":`+g.value(depth))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g *generator) value(depth int) string {
	if depth > 0 && g.IntN(3) == 0 {
		return g.object(depth - 1)
	}
	g.serial++
	forms := []string{`#`, `-#.5`, `#.0e5000`, `"#"`, `"# \t\\"`, `"# \u0000"`, `[#,{"a":null}]`, `true`, `null`, `"2026-01-02T03:04:05Z"`}
	return strings.Replace(forms[g.IntN(len(forms))], "#", fmt.Sprint(7_000_000+g.serial), 1)
}

func serialsIn(texts ...string) []string {
	return slices.Sorted(slices.Values(serialNumber.FindAllString(strings.Join(texts, " "), -1)))
}

func TestEveryValueIsStoredOnceWithinTheLimits(t *testing.T) {
	for seed := range uint64(100) {
		g, w := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}, newMemory()
		w.MaxColumns, w.MaxTables, w.Dialect.MaxRowSize = 11+g.IntN(30), g.IntN(4), g.IntN(200)
		var lines []string
		for i := range 20 {
			members := fmt.Sprintf(`"event":"E%d","context":%s,"properties":%s,"other":%s`, g.IntN(4), g.object(2), g.object(3), g.value(1))
			lines = append(lines, line([]string{"track", "page", "group"}[g.IntN(3)], fmt.Sprint(i), members))
		}
		for batch := range slices.Chunk(lines, 1+g.IntN(20)) {
			w.load(t, batch...)
		}

		for i, event := range lines {
			// A track's own table, where it has one, has all of it, and comes first by name.
			tables := slices.Sorted(maps.Keys(w.rows))
			first := slices.IndexFunc(tables, func(table string) bool { return w.rows[table][fmt.Sprint(i)] != nil })
			row := w.row(tables[first], fmt.Sprint(i))
			require.Equal(t, serialsIn(event), serialsIn(slices.Collect(maps.Values(row))...), "seed %d: %s", seed, event)
		}
		count, _ := w.CountEventTables(t.Context(), "web")
		require.LessOrEqual(t, count, w.MaxTables, "seed %d", seed)
		for _, table := range w.tables {
			require.LessOrEqual(t, len(table.Columns), w.MaxColumns, "seed %d", seed)
			for name := range table.Columns {
				require.Regexp(t, columnName, name, "seed %d", seed)
			}
		}
	}
}

var columnName = regexp.MustCompile(`^(_extra|[a-z0-9][a-z0-9_]{0,23})$`)

func TestAUserIsTheSameInAnyOrderOfArrival(t *testing.T) {
	for seed := range uint64(100) {
		rng, w := rand.New(rand.NewPCG(seed, 0)), newMemory()
		want := values{}
		var lines []string
		for second := range 20 {
			trait, value := fmt.Sprint("t", rng.IntN(6)), fmt.Sprint(second)
			want[trait] = value
			if rng.IntN(4) == 0 {
				value = "null"
				delete(want, trait)
			}
			identify := identifyAt(fmt.Sprint(second), second, fmt.Sprintf(`{%q:%s}`, trait, value))
			lines = append(lines, slices.Repeat([]string{identify}, 1+rng.IntN(2))...)
		}
		rng.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		for batch := range slices.Chunk(lines, 1+rng.IntN(10)) {
			w.load(t, batch...)
		}
		require.Equal(t, want, w.row("users", "u"), "seed %d", seed)
	}
}
