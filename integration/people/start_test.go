//go:build integration

package people

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	anyTime   = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)
)

// wordsOf leaves out what differs between runs, and the padding of columns.
func wordsOf(output string) []string {
	return strings.Fields(anyTime.ReplaceAllString(output, "TIME"))
}

func TestTheStartPagesCommandsPrintWhatItShows(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(testbed.Path("docs/start.md"))
	require.NoError(t, err)
	h := testbed.NewHotpath(t, "")
	path := []string{filepath.Dir(h.Command.Args[0]), filepath.Dir(testbed.Tool(t, "duckdb")), os.Getenv("PATH")}
	shell := func(script string) string {
		script = strings.ReplaceAll(script, "127.0.0.1:8080", h.Address)
		return testbed.Command{Args: []string{"sh", "-ec", script}, Dir: h.Command.Dir, Env: []string{"PATH=" + strings.Join(path, ":")}}.Output(t)
	}

	var printed string
	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		switch language, text := block[1], block[2]; {
		case language == "yaml":
			h.Configure(text)
		case language == "text":
			assert.Equal(t, wordsOf(text), wordsOf(printed))
		case strings.HasPrefix(text, "go install"): // The testbed has built it, and made the folder.
		case text == "hotpath serve\n":
			h.Start()
		case strings.HasPrefix(text, "duckdb"): // A flush stands for the reader's ten seconds.
			require.Less(t, testbed.Do(t, http.MethodPost, h.AdminURL+"/api/sinks/archive/flush", "").Status, http.StatusMultipleChoices)
			printed = shell(text)
		default:
			printed = shell(text)
		}
	}
	assert.Regexp(t, `(?s)viewed.*ordered.* 2 │ +1 `, printed, "the page ends with the funnel")
}
