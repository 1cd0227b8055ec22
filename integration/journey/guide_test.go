//go:build integration && unix

package journey

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// A guide is a page of the manual, with the test's addresses in place of the examples.
type guide struct {
	t    *testing.T
	text string
}

// readGuide takes pairs of an example and its replacement.
func readGuide(t *testing.T, page string, replacements ...string) guide {
	text, err := os.ReadFile(testbed.Path(page))
	require.NoError(t, err)
	for i := 0; i < len(replacements); i += 2 {
		require.Contains(t, string(text), replacements[i])
	}
	return guide{t, strings.NewReplacer(replacements...).Replace(string(text))}
}

// blocks returns the code in one language under a heading.
func (g guide) blocks(heading, language string) (blocks []string) {
	_, section, _ := strings.Cut(g.text, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(g.t, blocks, "%q has no %s", heading, language)
	return blocks
}

// entry returns the one source or sink that the settings under a heading have.
func (g guide) entry(heading string) string {
	return strings.SplitAfterN(g.blocks(heading, "yaml")[0], "\n", 3)[2]
}
