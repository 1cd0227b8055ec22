package edit

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/jsonpath"
)

// maxClues is about how many searches of a line take as long as one walk through it.
const maxClues = 4

// clues are the last keys of some paths, as a stored line spells them. Searching a line for these is
// the quick way to learn that the paths select nothing. Without any, there is no telling.
type clues [][]byte

func cluesOf(paths ...jsonpath.Path) (all clues) {
	for _, path := range paths {
		key, ok := path.LastKey()
		if !ok {
			return nil
		}
		quoted, _ := jsontext.AppendQuote(nil, key) // It puts U+FFFD for what is not UTF-8.
		// A search is quicker from a rarer byte than the opening quote.
		clue := append(quoted[1:], ':')
		if !slices.ContainsFunc(all, func(known []byte) bool { return bytes.Equal(known, clue) }) {
			all = append(all, clue)
		}
	}
	if len(all) > maxClues {
		return nil
	}
	return all
}

func (c clues) ruleOut(e *step.Event) bool {
	return c != nil && !slices.ContainsFunc(c, func(clue []byte) bool { return bytes.Contains(e.Line, clue) })
}
