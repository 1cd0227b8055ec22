package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/app"
	"hotpath/internal/testbed"
)

// pages returns the text of every Markdown file, by path.
func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	require.NoError(t, filepath.WalkDir(testbed.Path("."), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != testbed.Path(".") && (entry.Name() == "node_modules" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".md") {
			var text []byte
			text, err = os.ReadFile(path)
			all[path] = string(text)
		}
		return err
	}))
	return all
}

var (
	yamlBlock = regexp.MustCompile("(?ms)^ *```yaml\n(.*?)^ *```")
	variable  = regexp.MustCompile(`\$\{(\w+)\}`)
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func TestEveryExampleOfSettingsLoads(t *testing.T) {
	dir, examples := t.TempDir(), 0
	testbed.WriteCert(t, dir)
	testbed.WriteFile(t, dir, "node_modules/@segment/analytics-next/dist/umd/standalone.js", "")
	testbed.WriteFile(t, dir, "plan.yaml", "events: {Signed Up: {}}")
	for path, text := range pages(t) {
		for _, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
			if strings.Contains(block[1], "actions://") { // These need Node, so integration/actions loads them.
				continue
			}
			for _, name := range variable.FindAllStringSubmatch(block[1], -1) {
				t.Setenv(name[1], "value-of-"+name[1])
			}
			_, err := app.Load(testbed.WriteFile(t, dir, "hotpath.yaml", block[1]))
			assert.NoError(t, err, "%s:\n%s", path, block[1])
			examples++
		}
	}
	assert.Greater(t, examples, 10)
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			found := err == nil && match[2] == ""
			for _, title := range heading.FindAllStringSubmatch(all[target], -1) {
				found = found || match[2] == strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
			}
			assert.True(t, found, "%s: %s", path, match[0])
		}
	}
}
