package table_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/table"
)

func TestEachValueGoesToItsColumn(t *testing.T) {
	var splitter table.Splitter
	row, extraValues := splitter.Split(event.Line(`{"userId":"Zo\u00eb\n","timestamp":"1970-01-01T00:00:01.500Z","properties":{"n":1.10}}`))
	assert.Equal(t, &table.Row{
		table.UserID:     {Valid: true, Bytes: []byte("Zoë\n")},
		table.Timestamp:  {Valid: true, Millis: 1500},
		table.Properties: {Valid: true, Bytes: []byte(`{"n":1.10}`)},
	}, row)
	assert.Zero(t, extraValues)
}

func TestWhatWouldNotComeBackFromItsColumnGoesToExtra(t *testing.T) {
	var splitter table.Splitter
	for _, line := range []string{
		`{"userID":"u"}`, `{"extra":{"a":1}}`, `{"":1}`, `{"userId":""}`, `{"userId":null}`, `{"name":404}`, `{"sentAt":1622541600}`,
		`{"properties":null}`, `{"timestamp":"2021-06-01T10:00:00Z"}`, `{"timestamp":"2021-02-30T10:00:00.000Z"}`,
		`{"timestamp":"2021-06-01T10:00:00,000Z"}`, `{"receivedAt":"2300-01-01T00:00:00.000Z"}`, `{"timestamp":"1899-12-31T23:59:59.999Z"}`,
	} {
		row, extraValues := splitter.Split(event.Line(line))
		assert.Equal(t, &table.Row{table.Extra: {Valid: true, Bytes: []byte(line)}}, row, line)
		assert.Equal(t, 1, extraValues, line)
		assert.Equal(t, line, string(row.AppendLine(nil)))
	}
}

func TestARowTurnsBackIntoItsEvent(t *testing.T) {
	var splitter table.Splitter
	for _, line := range sinktest.Stored(t, "web", sinktest.Hostile(1, 1000)...) {
		row, _ := splitter.Split(event.Line(line))
		require.Equal(t, sinktest.Values(line), sinktest.Values(string(row.AppendLine(nil))))
	}
}

func FuzzARowTurnsBackIntoItsObject(f *testing.F) {
	for _, seed := range []string{`{}`, `{ "type" : "a" , "b" : [ 1 ] }`, `{"\u0074ype":"\ud83c\udf89","traits":-0}`, `{"receivedAt":"0000-01-01T00:00:00.000Z"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var splitter table.Splitter
		row, _ := splitter.Split(event.Line(line))
		if !jsontext.Value(line).IsValid() || line[0] != '{' {
			return
		}
		back := row.AppendLine(nil)
		require.True(t, jsontext.Value(back).IsValid(), "%s", back)
		require.Equal(t, sinktest.Values(string(compact(line))), sinktest.Values(string(compact(string(back)))))
	})
}

func compact(text string) jsontext.Value {
	value := jsontext.Value(text)
	_ = value.Compact() // It is valid.
	return value
}
