package rawjson_test

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/rawjson"
)

// parsedMembers lists each key's text and then its value, as a parser finds them.
func parsedMembers(t *testing.T, object []byte) (members []string) {
	decoder := jsontext.NewDecoder(bytes.NewReader(object))
	_, err := decoder.ReadToken()
	require.NoError(t, err)
	for decoder.PeekKind() == '"' {
		key, err := decoder.ReadToken()
		require.NoError(t, err)
		members = append(members, key.String())
		value, err := decoder.ReadValue()
		require.NoError(t, err)
		members = append(members, string(value))
	}
	return members
}

func rawMembers[T rawjson.JSON](object T) (members []string) {
	for key, value := range rawjson.Members(object) {
		members = append(members, string(rawjson.Text(key)), string(value))
	}
	return members
}

func FuzzMembersAreThoseThatAParserFinds(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"":""}`, ` { "a" : 1 , "b" : [ true , null ] } `, `{"a":-1.5e3,"b":false}`,
		`{"é\u00e9\"":"ends in a backslash\\","next":"\"}]"}`,
		`{"nested":{"text":"a long text with ] and } and \" and | in it","list":[[],{},["{"]]},"after":0}`,
		`{"cut`, `{"cut":`, `{"cut":"\`, `{"cut":[{"\`, `"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		found := rawMembers(text)
		require.Equal(t, found, rawMembers(string(text)))
		if object := jsontext.Value(text); object.IsValid() && object.Kind() == '{' {
			require.Equal(t, parsedMembers(t, text), found)
		}
	})
}
