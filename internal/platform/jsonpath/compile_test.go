package jsonpath_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/snake"
)

func parse(t *testing.T, text string) (path jsonpath.Path) {
	require.NoError(t, path.UnmarshalText([]byte(text)))
	return path
}

func TestAPathReadsBackAsItIsWritten(t *testing.T) {
	for _, text := range []string{"$", "$.a.b", "$..a.*", "$..*", "$.a[0]..[1]", `$["a.b"]..["First Name"]`} {
		assert.Equal(t, text, parse(t, text).String())
	}
}

// The reference writes a location as its words, with a slash after each key, and a path as a pattern for that.
func TestKeysMatchByTheirWords(t *testing.T) {
	keys := []string{"a", "A", "b", "_b_", "aB", "a_b", "A b", "ab", "$a", "bA", "a-b-a", "имя", "Имя", "aИмя", "a1", "éa"}
	random, selected := rand.New(rand.NewPCG(3, 4)), 0
	for range 300 {
		var paths []jsonpath.Path
		var patterns []*regexp.Regexp
		for range 3 {
			text, pattern := "$", "^"
			for i := range 1 + random.IntN(3) {
				key, isDeep := keys[random.IntN(len(keys))], random.IntN(3) == 0
				switch {
				case isDeep && i == 0:
					text, pattern = text+"..", pattern+"(.*/)?"
				case isDeep:
					text, pattern = text+"..", pattern+"/(.*/)?"
				case i > 0:
					pattern += "[_/]"
				}
				text += `["` + key + `"]`
				pattern += strings.ReplaceAll(snake.Case(key), "_", "[_/]")
			}
			paths, patterns = append(paths, parse(t, text)), append(patterns, regexp.MustCompile(pattern+"/$"))
		}
		root, err := jsonpath.Naming{Name: snake.Case}.Compile(paths)
		require.NoError(t, err)
		for range 30 {
			for state, words := root, ""; len(words) < 12; {
				key := keys[random.IntN(len(keys))]
				words += snake.Case(key) + "/"
				var got, want []int
				if state != nil {
					state = state.Key([]byte(key))
				}
				if state != nil {
					got = state.Selected
				}
				for i, pattern := range patterns {
					if pattern.MatchString(words) {
						want = append(want, i)
					}
				}
				require.Equal(t, want, got, "%v at %s", paths, words)
				selected += len(got)
			}
		}
	}
	assert.Greater(t, selected, 1000)
}
