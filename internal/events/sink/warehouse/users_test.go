package warehouse

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAUserHasTheLatestValueOfEachTrait(t *testing.T) {
	for name, c := range map[string]struct {
		identifies []string
		want       values
	}{
		"an older identify fills only gaps": {[]string{identifyAt("1", 9, `{"a":1}`), identifyAt("2", 1, `{"a":2,"b":2}`)}, values{"a": "1", "b": "2"}},
		"the later arrival wins a tie":      {[]string{identifyAt("2", 1, `{"a":1}`), identifyAt("1", 1, `{"a":2}`)}, values{"a": "2"}},
		"a repeat is no arrival":            {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 1, `{"a":2}`), identifyAt("1", 1, `{"a":1}`)}, values{"a": "2"}},
		"a null clears, and is remembered":  {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 9, `{"a":null}`), identifyAt("3", 5, `{"a":3}`)}, values{}},
		"members are traits of their own":   {[]string{identifyAt("1", 1, `{"a":{"b":1,"c":1}}`), identifyAt("2", 2, `{"a":{"b":null}}`)}, values{"a_c": "1"}},
		"a misfit empties its column":       {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 2, `{"a":"x"}`)}, values{"_extra": `{"traits":{"a":"x"}}`}},
		"a value that fits leaves _extra":   {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 2, `{"a":"x"}`), identifyAt("3", 3, `{"a":3}`)}, values{"a": "3"}},
		"a trait with no column has a time": {[]string{identifyAt("1", 9, `{"é":1}`), identifyAt("2", 1, `{"é":2}`)}, values{"_extra": `{"traits":{"é":1}}`}},
		"_extra is limited":                 {[]string{identifyAt("1", 1, `{"é":"`+strings.Repeat("x", maxUserSize)+`","a":1}`)}, values{"a": "1"}},
		"stored traits count in a row's size": {
			[]string{identifyAt("1", 1, `{"a":"`+strings.Repeat("x", 1000)+`"}`), identifyAt("2", 2, `{"b":1}`)},
			values{"a": strings.Repeat("x", 1000), "_extra": `{"traits":{"b":1}}`},
		},
	} {
		together, apart := newMemory(), newMemory()
		together.load(t, c.identifies...)
		for _, identify := range c.identifies {
			apart.load(t, identify)
		}
		assert.Equal(t, c.want, together.row("users", "u"), name)
		assert.Equal(t, c.want, apart.row("users", "u"), name)
	}
}

func TestATraitThatSegmentWroteCountsAsOfItsRow(t *testing.T) {
	w := newMemory()
	w.inherit("users", map[string]Type{"a": {Kind: Text}, "b": {Kind: Text}})
	w.rows["users"] = map[string]values{"u": {"received_at": "2026-01-01T00:00:05Z", "a": "old", "b": "old", timesColumn: "{}"}}
	w.load(t, identifyAt("1", 4, `{"a":"new"}`), identifyAt("2", 6, `{"b":"new"}`))

	assert.Equal(t, values{"a": "old", "b": "new"}, w.row("users", "u"))
	assert.JSONEq(t, `{"version":1,"times":{"a":1767225605000,"b":1767225606000}}`, w.rows["users"]["u"][timesColumn])
}

func TestTraitTimesThatCannotBeReadAreAnError(t *testing.T) {
	for _, times := range []string{`{"version":2}`, `{"times":{"a":"x"}}`, `[]`} {
		_, err := StoredUser(newMemory().Dialect.NewTable("web", UsersTable), time.Time{}, times, "{}")
		assert.ErrorContains(t, err, "setting it to NULL", times)
	}
}
