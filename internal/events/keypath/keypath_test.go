package keypath_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/keypath"
	"hotpath/internal/platform/jsonpath"
)

func TestAPathReadsBackAndSelectsItsProperty(t *testing.T) {
	for _, key := range []string{"price", "First Name", "a.b", "", "*", `["x"]`, `"`, "価格", "@type", "line_2", "2026", "test_20260101"} {
		path := string(keypath.AppendKey([]byte("properties"), []byte(key))) + keypath.AnyItem + keypath.AnyKey
		assert.Equal(t, jsonpath.Location{"properties", key, 0, nil}, keypath.Split(path))

		var setting jsonpath.Path
		require.NoError(t, setting.UnmarshalText([]byte(path)))
		assert.True(t, jsonpath.AnySelects([]jsonpath.Path{setting}, jsonpath.Location{"properties", key, 3, "any"}), path)
	}
}

func TestAKeyThatLooksLikeAValueIsNotShown(t *testing.T) {
	for _, key := range []string{"ann@example.com", "48213", "+44 20 7946 0000", "198.51.100.7", "3f2b8c1e-9a47-4d05-b1c6-7e80d2a9f413"} {
		assert.Equal(t, "traits.*", string(keypath.AppendKey([]byte("traits"), []byte(key))))
	}
}
