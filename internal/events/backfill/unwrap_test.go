package backfill

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scanned returns the text of each valid event that the reader finds, and each report's reason.
func scanned(t *testing.T, text string) (events, bad []string) {
	t.Helper()
	o := ReadOptions{Progress: func(int) {}, Bad: func(_ Place, reason string) { bad = append(bad, reason) }}
	r := newReader(o, func(r *record) error {
		events = append(events, string(r.text))
		return nil
	})
	require.NoError(t, r.readAll(t.Context(), fromStdin(t, text)))
	return events, bad
}

func fromStdin(t *testing.T, text string) *Inputs {
	t.Helper()
	in, err := Find(t.Context(), []string{Stdin}, FindOptions{Stdin: strings.NewReader(text)})
	require.NoError(t, err)
	return in
}

// The bytes matter, and not only their meaning: an event without an id gets one made from them.
func TestAnEventGetsWhatItLacksOfItsEnvelope(t *testing.T) {
	const head = `{"type":"page","userId":"u"`
	for _, c := range []struct{ envelope, own, want string }{
		{`"writeKey":"k"`, `,"context":{"direct":true},"n":1`, `,"context":{"direct":true},"n":1`},
		{`"sourceName":"s","sentAt":1,"integrations":{ "A": false },"receivedAt":2,"context":{}`, ``,
			`,"context":{},"integrations":{"A":false},"sentAt":1,"receivedAt":2,"sourceName":"s"`},
		{`"sentAt":1,"sourceName":"s"`, `,"sentAt":3,"sourceName":"own"`, `,"sentAt":3,"sourceName":"own"`},
		{`"context":{"a":{"x":1},"b":2}`, `, "context": {"c": 3, "a": null}, "n": 1`, `,"n":1,"context":{"c":3,"a":null,"b":2}`},
		{`"context":{"a":1},"sentAt":null`, `,"context":null,"n":1`, `,"n":1,"context":{"a":1}`},
		{`"context":{"a":1}`, `,"context":"own"`, `,"context":"own"`},
		{`"context":{"a":1,"b":1}`, `,"context":{"\u0061":2}`, `,"context":{"a":2,"b":1}`},
		{`"context":{"a":1}`, `,"p":{"pr\u00e9nom":NaN}`, `,"p":{"pr\u00e9nom":NaN},"context":{"a":1}`},
	} {
		event := head + c.own + "}"
		events, bad := scanned(t, `{"batch":[`+event+","+event+"],"+c.envelope+"}")
		assert.Empty(t, bad, c)
		assert.Equal(t, []string{head + c.want + "}", head + c.want + "}"}, events, c)
	}
}

func TestAnEnvelopeThatCannotBeStoredMakesOnlyItsOwnEventsBad(t *testing.T) {
	const event = `{"type":"page","userId":"u"}`
	events, bad := scanned(t, `{"context":{"a":"`+"\xff"+`"},"batch":[`+event+",7]}\n"+`{"batch":[{},`+event+"]}")
	assert.Equal(t, []string{event}, events)
	assert.Equal(t, []string{
		"the event is not valid UTF-8, with what its envelope adds", "the event is not a JSON object", `the event has no "type"`,
	}, bad)
}

func TestARecordOfAnUnknownVersionIsRefused(t *testing.T) {
	events, bad := scanned(t, `{"version":99,"reason":"why","event":{"type":"page","userId":"u"}}`)
	assert.Empty(t, events)
	require.Len(t, bad, 1)
	assert.Contains(t, bad[0], "the record has version 99")
}
