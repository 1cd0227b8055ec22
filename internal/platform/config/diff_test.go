package config_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
)

type (
	backEnd any
	folder  struct {
		Format string `yaml:"format"`
	}
	hook struct {
		Format int                      `yaml:"format"`
		Header map[string]config.Secret `yaml:"headers"`
	}
	item struct {
		Name    string     `yaml:"name"`
		URL     config.URL `yaml:"url"`
		BackEnd backEnd    `yaml:",backend"`
	}
	part struct {
		Items []item `yaml:"items"`
	}
	settings struct {
		Listen string `yaml:"listen" reload:"restart"`
		Part   *part  `yaml:"part" reload:"restart-to-switch"`
	}
)

func decode[T any](text string) (*T, error) {
	doc, into := config.New("test.yaml", ".", os.LookupEnv), new(T)
	config.BackEnds[backEnd]{"file": new(folder), "http": new(hook)}.Offer(doc)
	if err := doc.Decode([]byte(text), into); err != nil {
		return nil, err
	}
	return into, doc.Err()
}

func TestTwoBackEndsMayUseOneKey(t *testing.T) {
	c, err := decode[part](`items: [{format: parquet, url: "file://a"}, {url: "HTTP://b", format: 7}]`)
	require.NoError(t, err)
	assert.Equal(t, &folder{"parquet"}, c.Items[0].BackEnd)
	assert.Equal(t, &hook{Format: 7}, c.Items[1].BackEnd)
}

func TestOneGroupMayNot(t *testing.T) {
	type both struct {
		Folder folder `yaml:",inline"`
		Hook   hook   `yaml:",inline"`
	}
	assert.Panics(t, func() { _, _ = decode[both]("format: 1") })
}

func TestDiffNamesEachChangeAndWhetherItNeedsARestart(t *testing.T) {
	const a, b = `{name: a, url: "file://a"}`, `{name: b, url: "http://b", headers: {X: one}}`
	items := func(list string) string { return "part: {items: [" + list + "]}" }
	for _, c := range []struct{ before, after, want string }{
		{items(a), items(a), "[]"},
		{"part:", items(""), "[]"},
		{"listen: a", "listen: b", "[changed listen!]"},
		{"", items(a), "[added part!]"},
		{items(a), items(b + "," + a), "[added part.items[b]]"},
		{items(a + "," + b), items(b + "," + a), "[changed part.items]"},
		{items(a + "," + a), items(a), "[removed part.items[a #2]]"},
		{items(b), items(`{name: b, url: "http://b", headers: {X: two}}`), "[changed part.items[b].headers]"},
		{items(a), items(`{name: a, url: "http://a"}`), "[changed part.items[a].url changed part.items[a].format added part.items[a].headers]"},
	} {
		before, err := decode[settings](c.before)
		require.NoError(t, err)
		after, err := decode[settings](c.after)
		require.NoError(t, err)
		got := []string{}
		for _, d := range config.Diff(before, after) {
			got = append(got, d.String()+map[bool]string{true: "!"}[d.NeedsRestart])
		}
		assert.Equal(t, c.want, fmt.Sprint(got))
	}
}

func TestASpaceThatYAMLDoesNotKnowIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"listen:\u00a0a\npart:":                      "test.yaml:1: ",
		"listen: a\npart:\u00a0\n  items: []":        "test.yaml:2: ",
		"listen\u00a0: a":                            "test.yaml:1: ",
		"listen: a\npart:\n\u00a0\u00a0items: []":    "test.yaml:3: ",
		"part:\n  items:\n    -\u00a0name: a":        "test.yaml:3: ",
		"# one\u00a0two\nlisten:\u00a0a":             "test.yaml:2: ",
		"part: {items: [{name:\u00a0a, url: x://}]}": "test.yaml:1: ",
	} {
		_, err := decode[settings](text)
		assert.ErrorContains(t, err, want+"has a no-break space (U+00A0)", text)
	}
	_, err := decode[settings]("listen:\u3000a")
	assert.ErrorContains(t, err, "U+3000")

	c, err := decode[settings]("listen: a\u00a0b # in\u00a0text")
	require.NoError(t, err)
	assert.Equal(t, "a\u00a0b", c.Listen)
}
