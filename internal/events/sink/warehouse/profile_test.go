package warehouse

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAUserHasTheLatestValueOfEachTrait(t *testing.T) {
	for name, c := range map[string]struct {
		identifies []string
		want       values
	}{
		"an older identify fills only gaps":    {[]string{identifyAt("1", 9, `{"a":1}`), identifyAt("2", 1, `{"a":2,"b":2}`)}, values{"a": "1", "b": "2"}},
		"the later arrival wins a tie":         {[]string{identifyAt("2", 1, `{"a":1}`), identifyAt("1", 1, `{"a":2}`)}, values{"a": "2"}},
		"a repeat is no arrival":               {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 1, `{"a":2}`), identifyAt("1", 1, `{"a":1}`)}, values{"a": "2"}},
		"a null clears, and is remembered":     {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 9, `{"a":null}`), identifyAt("3", 5, `{"a":3}`)}, values{}},
		"members are traits of their own":      {[]string{identifyAt("1", 1, `{"a":{"b":1,"c":1}}`), identifyAt("2", 2, `{"a":{"b":null}}`)}, values{"a_c": "1"}},
		"a misfit empties its column":          {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 2, `{"a":"x"}`)}, values{"_extra": `{"traits":{"a":"x"}}`}},
		"a value that fits leaves _extra":      {[]string{identifyAt("1", 1, `{"a":1}`), identifyAt("2", 2, `{"a":"x"}`), identifyAt("3", 3, `{"a":3}`)}, values{"a": "3"}},
		"a trait with no column has a time":    {[]string{identifyAt("1", 9, `{"é":1}`), identifyAt("2", 1, `{"é":2}`)}, values{"_extra": `{"traits":{"é":1}}`}},
		"_extra is limited":                    {[]string{identifyAt("1", 1, `{"é":"`+strings.Repeat("x", MaxProfileSize)+`","a":1}`)}, values{"a": "1"}},
		"a number counts as it is written out": {[]string{identifyAt("1", 1, `{"é":[`+strings.Repeat("1e999,", 200)+`1],"a":1}`)}, values{"a": "1"}},
		"a trait in _extra can change for ever": {
			slices.Collect(func(yield func(string) bool) {
				for i := range 200 {
					yield(identifyAt(fmt.Sprint(i), 1, fmt.Sprintf(`{"a":{"é":"%01000d"}}`, i)))
				}
			}),
			values{"_extra": fmt.Sprintf(`{"traits":{"a":{"é":"%01000d"}}}`, 199)},
		},
		"an object takes a value's place in _extra": {[]string{identifyAt("1", 1, `{"id":1}`), identifyAt("2", 2, `{"id":{"é":2}}`)}, values{"_extra": `{"traits":{"id":{"é":2}}}`}},
		"a time is at most its receivedAt": {
			[]string{strings.Replace(identifyAt("1", 1, `{"a":1}`), "2026", "2036", 1), strings.ReplaceAll(identifyAt("2", 1, `{"a":2}`), "2026", "2027")},
			values{"a": "2"},
		},
		"context.traits fill what traits leave": {
			[]string{identifyAt("1", 1, `{"a":1},"context":{"traits":{"a":2,"b":{"c":3},"é":4}}`)},
			values{"a": "1", "b_c": "3", "context_traits_a": "2", "context_traits_b_c": "3", "_extra": `{"context":{"traits":{"é":4}}}`},
		},
		"a time is cut to fit": {[]string{identifyAt("1", 1, `{"a":"2026-01-02T03:04:05.1234567Z"}`)}, values{"a": "2026-01-02T03:04:05.123456Z"}},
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
	w.rows["users"] = map[string]values{"u": {"received_at": "2026-01-01T00:00:05Z", "a": "old", "b": "old", TimesColumn: "{}"}}
	w.load(t, identifyAt("1", 4, `{"a":"new"}`), identifyAt("2", 6, `{"b":"new"}`))

	assert.Equal(t, values{"a": "old", "b": "new"}, w.row("users", "u"))
	assert.JSONEq(t, `{"version":1,"times":{"a":1767225605000,"b":1767225606000}}`, w.rows["users"]["u"][TimesColumn])
}

func TestTraitTimesThatCannotBeReadAreAnError(t *testing.T) {
	for _, times := range []string{`{"version":2}`, `{"times":{"a":"x"}}`, `[]`} {
		err := newProfile(nil, newMemory().Dialect.NewTable("web", UsersTable)).restore(&StoredProfile{Times: times, Extra: "{}"})
		assert.ErrorContains(t, err, "setting it to NULL", times)
	}
}

func TestAStoredTimeInTheFutureFreezesNothing(t *testing.T) {
	w := newMemory()
	w.inherit("users", map[string]Type{"a": {Kind: Text}})
	w.rows["users"] = map[string]values{"u": {"received_at": "2026-01-01T00:00:05Z", "a": "old", TimesColumn: `{"version":1,"times":{"a":4000000000000}}`}}
	w.load(t, identifyAt("1", 6, `{"a":"new"}`))
	assert.Equal(t, values{"a": "new"}, w.row("users", "u"))
}

func groupAt(id string, second int, traits string) string {
	return strings.Replace(identifyAt(id, second, traits), `"identify"`, `"group","groupId":"g","context":{"ip":"x"}`, 1)
}

func TestAnAccountHasItsLatestTraitsAndNothingOfItsMembers(t *testing.T) {
	w := newMemory()
	w.MaxTables = 0
	w.load(t, track("t", "Accounts", `{"a":0}`), line("group", "no id", `"traits":{"a":0}`))
	assert.Nil(t, w.tables["accounts"])

	w.load(t, groupAt("2", 5, `{"a":1,"b":1}`), groupAt("1", 5, `{"a":2}`))
	w.load(t, groupAt("2", 5, `{"a":1,"b":1}`), groupAt("3", 1, `{"b":3,"c":3}`), track("t2", "Accounts", `{"a":0}`))
	assert.Equal(t, values{"a": "2", "b": "1", "c": "3"}, w.row("accounts", "g"))
	assert.Len(t, w.rows["accounts"], 1)
	assert.Equal(t, `{"properties":{"a":0}}`, w.row("tracks", "t2")["_extra"])
}

func TestATracksTableCalledAccountsStaysTheTracks(t *testing.T) {
	w := newMemory()
	w.inherit("accounts", map[string]Type{"event_text": {Kind: Text}})
	w.load(t, track("t", "Accounts", `{"a":1}`), groupAt("1", 1, `{"b":1}`))

	assert.Equal(t, values{"event": "accounts", "event_text": "Accounts", "a": "1"}, w.row("accounts", "t"))
	assert.Len(t, w.rows["accounts"], 1)
	assert.Contains(t, w.findings()["WarehouseTableUnusable"], "web.accounts (it is a track's)")
}

// JSON takes six bytes for a control character. If a key were counted at less than its removal frees,
// each round here would make more room.
func TestKeysThatNeedEscapesMakeNoRoomInAProfile(t *testing.T) {
	var identifies []string
	for i := range 40 {
		key := strings.Repeat(`\u0001`, 5000+i)
		identifies = append(identifies, identifyAt(fmt.Sprint("s", i), 1, `{"a":{"`+key+`":1}}`), identifyAt(fmt.Sprint("c", i), 1, `{"a":null}`))
	}
	w := newMemory()
	w.load(t, identifies...)
	user := w.rows["users"]["u"]
	assert.LessOrEqual(t, len(user[TimesColumn])+len(user[ExtraColumn]), MaxProfileSize)
}

func TestTraitTimesTooLargeToReadCountAsOfTheirRow(t *testing.T) {
	w := newMemory()
	w.inherit("users", map[string]Type{"a": {Kind: Text}, "b": {Kind: Text}})
	w.rows["users"] = map[string]values{"u": {"received_at": "2026-01-01T00:00:05Z", "a": "old", "b": "old", TimesColumn: ""}}
	w.load(t, identifyAt("1", 4, `{"a":"new"}`), identifyAt("2", 6, `{"b":"new"}`))
	assert.Equal(t, values{"a": "old", "b": "new"}, w.row("users", "u"))
}
