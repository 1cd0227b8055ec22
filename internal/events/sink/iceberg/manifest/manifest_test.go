package manifest

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hotpath/internal/events/sink/iceberg/catalog"
)

func TestShortBoundsStillEncloseTheirText(t *testing.T) {
	letters := rapid.SampledFrom([]rune{0, 'a', 'z', 0x7f, 'é', 0xd7ff, 0xffff, '🎉', utf8.MaxRune})
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(rapid.StringOfN(letters, 1, 20, -1).Draw(t, "text"))
		lower, upper := shortenBounds(text, text)
		if upper == nil {
			require.NotContains(t, string([]rune(string(text))[:boundLength]), "a")
			return
		}
		require.True(t, bytes.Compare(lower, text) <= 0 && bytes.Compare(text, upper) <= 0)
		require.True(t, utf8.Valid(lower) && utf8.Valid(upper))
		require.LessOrEqual(t, max(utf8.RuneCount(lower), utf8.RuneCount(upper)), boundLength)
	})
}

func TestAListWithTheOldNamesOfItsCountsIsRead(t *testing.T) {
	want := []Listed{{Path: "m.avro", AddedFiles: 1, ExistingFiles: 2, DeletedFiles: 3, Partitions: []Range{{Lower: new([]byte{1})}}}}
	type old struct {
		Listed
		Added    int `avro:"added_data_files_count"`
		Existing int `avro:"existing_data_files_count"`
		Deleted  int `avro:"deleted_data_files_count"`
	}
	oldFile, err := encode(strings.ReplaceAll(listSchema, "_files_count", "_data_files_count"), nil, []old{{want[0], 1, 2, 3}})
	require.NoError(t, err)
	newFile, err := EncodeList(new(catalog.Snapshot), want)
	require.NoError(t, err)
	for _, file := range [][]byte{oldFile, newFile} {
		got, err := DecodeList(file)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		_, err = DecodeList(file[:len(file)-20])
		assert.Error(t, err, "a list that is cut short must not pass for a shorter one")
	}
}
