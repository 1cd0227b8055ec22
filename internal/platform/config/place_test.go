package config_test

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
)

// problems decodes text, lets check validate it, and returns a line for each problem.
func problems(t *testing.T, text string, check func(root config.Place)) []string {
	t.Helper()
	doc := config.New("test.yaml", "base", nil)
	require.NoError(t, doc.Decode([]byte(text), new(sample)))
	check(doc.Root())
	if doc.Err() == nil {
		return nil
	}
	return strings.Split(doc.Err().Error(), "\n")
}

func TestAllProblemsComeInTheFilesOrderWithOneForEachSetting(t *testing.T) {
	got := problems(t, "text: a\nlimits: 5\nlist:\n  - count: 1\n", func(root config.Place) {
		root.Key("list").Index(0).Key("wait").Failf("is missing")
		root.Key("limits").Key("count").Failf("follows from the group's problem")
		root.Key("text").Failf("is wrong")
		root.Key("text").Failf("is wrong again")
		root.Key("texts").Failf("is another setting")
	})
	assert.Equal(t, []string{
		"test.yaml: texts: is another setting",
		"test.yaml:1: text: is wrong",
		"test.yaml:2: limits: must be a group of `key: value` settings",
		"test.yaml:4: list[0].wait: is missing",
	}, got)
}

func TestASettingFromAVariableIsBlamedOnTheVariable(t *testing.T) {
	got := problems(t, "list:\n  - count: 1", func(root config.Place) {
		count := root.Key("list").Index(0).Key("count")
		assert.True(t, count.IsSet())
		root.Key("list").SetBy("THE_LIST")
		assert.False(t, count.IsSet())
		count.Failf("is wrong")
	})
	assert.Equal(t, []string{"THE_LIST: list[0].count: is wrong"}, got)
}

func TestANameMustBeFitForAPathAndUniqueInAnyCase(t *testing.T) {
	taken := map[string]bool{}
	for _, c := range []struct {
		name string
		fits bool
	}{
		{"Web-1.a_b", true}, {"web-1.A_B", false}, {strings.Repeat("a", 64), true}, {strings.Repeat("b", 65), false},
		{"", false}, {"..", false}, {"a/b", false}, {"a\n", false}, {"é", false},
	} {
		got := problems(t, "", func(root config.Place) { root.Key("name").CheckName(c.name, taken) })
		assert.Equal(t, c.fits, got == nil, c.name)
	}
}

func TestBetweenTakesBothEndsAndNoNaN(t *testing.T) {
	for value, fits := range map[float64]bool{0: true, 1: true, -0.1: false, 1.1: false, math.NaN(): false} {
		got := problems(t, "", func(root config.Place) { config.Between(root.Key("share"), value, 0, 1) })
		assert.Equal(t, fits, got == nil, value)
	}
}

func TestAURLNeedsAKnownSchemeAndARelativeOneStartsAtTheFilesFolder(t *testing.T) {
	got := problems(t, "", func(root config.Place) {
		check := func(key string, url config.URL) config.URL { return root.Key(key).CheckURL(url, "file", "s3") }
		assert.Equal(t, filepath.Join("base", "50% off"), check("a", "FILE://50%25 off").FilePath())
		assert.Equal(t, config.URL("s3://bucket"), check("b", "s3://bucket"))
		check("c", "")
		check("d", "s3://")
		check("e", "ftp://user:s3cret@host")
	})
	assert.Equal(t, []string{
		"test.yaml: c: is required",
		`test.yaml: d: "s3://" names nothing after the scheme`,
		`test.yaml: e: "ftp://host" must start with one of file://, s3://`,
	}, got)
}

func TestASecretIsNeverPrinted(t *testing.T) {
	holder := struct{ Token config.Secret }{"s3cret"}
	asJSON, err := json.Marshal(holder)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%v %+[1]v %#[1]v %[1]q %s", holder, asJSON), "s3cret")
}

func TestASecretMatchesOnlyItselfAndAnEmptyOneNothing(t *testing.T) {
	for given, want := range map[string]bool{"one": true, "two": true, "on": false, "ONE": false, "": false} {
		assert.Equal(t, want, config.MatchesAny([]config.Secret{"", "one", "two"}, given), given)
	}
}
