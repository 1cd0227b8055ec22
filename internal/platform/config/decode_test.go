package config_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
)

type limits struct {
	Count int           `yaml:"count"`
	Wait  time.Duration `yaml:"wait"`
}

func (l *limits) SetDefaults() { l.Count, l.Wait = 3, time.Second }

type sample struct {
	Text     string            `yaml:"text"`
	Enabled  bool              `yaml:"enabled"`
	Share    float64           `yaml:"share"`
	Size     config.Size       `yaml:"size"`
	Limits   limits            `yaml:"limits"`
	Optional *limits           `yaml:"optional"`
	List     []limits          `yaml:"list"`
	Named    map[string]limits `yaml:"named"`
}

func mustDecode(t *testing.T, text string) *sample {
	t.Helper()
	s, err := decode[sample](text)
	require.NoError(t, err, text)
	return s
}

func TestEachKindOfValueIsRead(t *testing.T) {
	s := mustDecode(t, "{enabled: true, share: 0.25, size: 2MiB, limits: {count: 1_000, wait: 1m30s}}")
	assert.Equal(t, &sample{Enabled: true, Share: 0.25, Size: 2 * config.MiB, Limits: limits{1000, 90 * time.Second}}, s)
}

func TestAListWithinBracesKeepsItsPorts(t *testing.T) {
	type servers struct {
		To   config.URLs `yaml:"to"`
		List []limits    `yaml:"list"`
	}
	s, err := decode[servers]("{to: [http://a:80, http://u:p@b:0443/x, 10.0.0.1:9092], list: [{count:1}, {count: 2}]}")
	require.NoError(t, err)
	assert.Equal(t, &servers{config.URLs{"http://a:80", "http://u:p@b:0443/x", "10.0.0.1:9092"}, []limits{{1, time.Second}, {2, time.Second}}}, s)
}

func TestTextStaysAsItWasWritten(t *testing.T) {
	for _, text := range []string{"0123", "1e3", "0x1F", "1.10", "no", "true", "2021-06-01", "a$b"} {
		assert.Equal(t, text, mustDecode(t, "text: "+text).Text)
	}
	assert.Equal(t, "a\nb\n", mustDecode(t, "text: |\n  a\n  b\n").Text)
}

func TestDefaultsFillWhatIsAbsentAtEveryLevelButNotAnExplicitZero(t *testing.T) {
	standard, zeroCount := limits{3, time.Second}, limits{0, time.Second}
	assert.Equal(t, &sample{Limits: standard}, mustDecode(t, "# nothing"))
	assert.Equal(t, &sample{Limits: standard}, config.Defaults[sample]())
	assert.Equal(t,
		&sample{Limits: zeroCount, Optional: &standard, List: []limits{standard, zeroCount}, Named: map[string]limits{"007": zeroCount}},
		mustDecode(t, "limits: {count: 0}\noptional:\nlist: [{}, {count: 0}]\nnamed: {007: {count: 0}}"))
}

func TestAKeyBesideAMergeWinsWhereverItStands(t *testing.T) {
	s := mustDecode(t, "limits: &base {count: 7, wait: 2s}\nlist:\n  - *base\n  - count: 8\n    <<: *base\n  - <<: *base\n    count: 9")
	assert.Equal(t, []limits{{7, 2 * time.Second}, {8, 2 * time.Second}, {9, 2 * time.Second}}, s.List)
}

func TestAVariableIsPutInAsTextAndOnlyOnce(t *testing.T) {
	t.Setenv("VALUE", "a: [${OTHER}] # b")
	t.Setenv("COUNT", "12")
	s := mustDecode(t, "text: <${VALUE}> $${VALUE}\nlimits:\n  count: ${COUNT}")
	assert.Equal(t, "<a: [${OTHER}] # b> ${VALUE}", s.Text)
	assert.Equal(t, 12, s.Limits.Count)
}

func TestEmptyDocumentsAreIgnored(t *testing.T) {
	for _, text := range []string{"---\ntext: a", "---\n# note\n---\ntext: a\n", "text: a\n---\n", "%YAML 1.2\n---\ntext: a"} {
		assert.Equal(t, "a", mustDecode(t, text).Text, text)
	}
}

func TestAMistakeIsNamedWithItsLineAndItsRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"txet: a":                       `1: txet: unknown setting; did you mean "text"?`,
		"limits: {banana: 1}":           "1: limits.banana: unknown setting; the settings here are count, wait",
		"limits:\n  wait: 5":            `2: limits.wait: "5" must be a duration with its unit`,
		"list:\n- {}\n- count: 1.5":     `3: list[1].count: "1.5" must be a whole number`,
		"enabled: yes":                  `1: enabled: "yes" must be true or false`,
		"share: half":                   `1: share: "half" must be a number`,
		"size: -1":                      `1: size: "-1" must be a size`,
		"list: a":                       "1: list: must be a list",
		"limits: [a]":                   "1: limits: must be a group",
		"text: [a]":                     "1: text: must be a single value",
		"text: *abc":                    "1: text: starts with *, but names no anchor",
		"text: !abc d":                  "1: text: starts with !",
		"text: ${CONFIG_TEST_UNSET}":    "1: text: the variable CONFIG_TEST_UNSET is not set",
		"text: ${A:-b}":                 "1: text: has a ${ that is not ${NAME}",
		"text: a\n---\nshare: 1":        "3: a second YAML document starts here",
		"limits:\n\u00a0\u00a0wait: 1s": "2: has a no-break space (U+00A0)",
	} {
		_, err := decode[sample](text)
		assert.ErrorContains(t, err, "test.yaml:"+want, text)
	}
}

func TestASyntaxErrorQuotesNoValue(t *testing.T) {
	_, err := decode[sample]("text: s3cret\nlist: [a\nshare: 1")
	require.ErrorContains(t, err, "not valid YAML")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestAnOutlineHasTheSettingsOfListsAndOfEveryBackEnd(t *testing.T) {
	doc := config.New("test.yaml", ".", nil)
	config.BackEnds[backEnd]{"file": new(folder), "http": new(hook), "https": new(hook)}.Offer(doc)
	items := doc.Outline(reflect.TypeFor[settings]()).Members[1].Members[0]
	require.Equal(t, config.List, items.Kind)
	var found []string
	for _, s := range items.Item.Members {
		found = append(found, s.Key)
	}
	for _, b := range items.Item.BackEnds {
		found = append(found, strings.Join(b.Schemes, "+")+" "+b.Members[0].Key+" "+string(b.Members[0].Kind))
	}
	assert.Equal(t, []string{"name", "url", "file format text", "http+https format whole number"}, found)
}
