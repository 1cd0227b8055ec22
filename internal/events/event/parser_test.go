package event_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

func arrival() *event.Arrival {
	return &event.Arrival{
		ReceivedAt: time.Date(2026, 3, 1, 13, 0, 0, 0, time.FixedZone("", 3600)), Source: "web", ClockTolerance: time.Minute,
		IP: netip.MustParseAddr("203.0.113.9"), UserAgent: "Browser/1",
	}
}

func parse(body []byte, batchRoute bool, a *event.Arrival) ([]event.Event, []event.Rejection, error) {
	var p event.Parser
	if err := p.Scan(body, batchRoute); err != nil {
		return nil, nil, err
	}
	return p.Build(nil, a)
}

// requireStrict holds a line to what jsontext demands: UTF-8, no lone surrogate, no repeated key.
func requireStrict(t *testing.T, line []byte) {
	t.Helper()
	require.True(t, jsontext.Value(line).IsValid(), "%s", line)
	require.NotContains(t, string(line), "\n")
	require.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`, gjson.GetBytes(line, "timestamp").Str)
}

// stored returns the line for a track with the given further members.
func stored(t *testing.T, members string) string {
	t.Helper()
	events, rejected, err := parse([]byte(`{"userId":"u","event":"E",`+members+`}`), true, arrival())
	require.NoError(t, err)
	require.Empty(t, rejected)
	requireStrict(t, events[0].Line)
	return string(events[0].Line)
}

func TestValuesAreStoredAsSent(t *testing.T) {
	const properties = `"properties":{"big":18446744073709551617,"price":1.10,"e":1E400,"zero":-0.0,"text":"a\u0000 \/ é 😀 \ud83d\ude00 NaN"}`
	assert.Contains(t, stored(t, properties), properties)
	assert.Contains(t, stored(t, `"n": [ 1.10 , 1E400 ], "a": 1, "a": 2`), `"n":[1.10,1E400],"a":2`, "also through a repair")
}

func TestRepeatedKeysAreFoundInObjectsOfAnyWidth(t *testing.T) {
	for _, width := range []int{1, 64, 255, 256, 257, 5000} {
		var members []string
		for i := range width {
			members = append(members, fmt.Sprintf(`"k%d":0`, i))
		}
		line := stored(t, fmt.Sprintf(`"p":{%s,"k%d":1}`, strings.Join(members, ","), width-1))
		assert.Len(t, gjson.Get(line, "p").Map(), width)
		assert.EqualValues(t, 1, gjson.Get(line, fmt.Sprint("p.k", width-1)).Int())
	}
}

func TestTimes(t *testing.T) {
	const received = "2026-03-01T12:00:00.000Z"
	for sent, want := range map[string]string{
		`"2020-01-02T03:04:05.678Z"`:            "2020-01-02T03:04:05.678Z",
		`"2020-02-29T23:59:59.009Z"`:            "2020-02-29T23:59:59.009Z",
		`"2020-01-02t03:04:05z"`:                "2020-01-02T03:04:05.000Z",
		`"2020-01-02T04:04:05.123956789+01:00"`: "2020-01-02T03:04:05.123Z",
		`"2020-01-02T04:04:05\u002B01:00"`:      "2020-01-02T03:04:05.000Z",
		`"2020-01-02 04:04:05.5+0100"`:          "2020-01-02T03:04:05.500Z",
		`"2020-01-02 04:04:05 +0100"`:           "2020-01-02T03:04:05.000Z",
		`"2020-01-02 03:04:05 UTC"`:             "2020-01-02T03:04:05.000Z",
		`"2020-01-02T03:04:05.123456"`:          "2020-01-02T03:04:05.123Z",
		`"2016-12-31T23:59:60Z"`:                "2016-12-31T23:59:59.000Z",
		`"1969-12-31T23:59:59.999Z"`:            "1969-12-31T23:59:59.999Z",
		`"2020-01-02"`:                          "2020-01-02T00:00:00.000Z",
		`1577934245`:                            "2020-01-02T03:04:05.000Z",
		`1577934245.123`:                        "2020-01-02T03:04:05.123Z",
		`1577934245123`:                         "2020-01-02T03:04:05.123Z",
		`"1577934245123"`:                       "2020-01-02T03:04:05.123Z",
		`1577934245123456`:                      received,
		`1e999`:                                 received,
		`"20200102"`:                            received,
		`"03/04/2020"`:                          received,
		`"2021-02-29T00:00:00.000Z"`:            received,
		`"2020-01-02T24:00:00.000Z"`:            received,
		`"2020-01-02T03:04:05.67xZ"`:            received,
		`"9999-12-31T23:59:59-10:00"`:           received,
		`""`:                                    received,
		`{"$date":"2020-01-02T03:04:05.678Z"}`:  received,
	} {
		line := stored(t, `"timestamp":`+sent)
		assert.Equal(t, want, gjson.Get(line, "timestamp").Str, sent)
		assert.Equal(t, sent, gjson.Get(line, "originalTimestamp").Raw)
	}
}

func TestAClockIsCorrectedOnlyBeyondTheTolerance(t *testing.T) {
	for sentAt, want := range map[string]string{
		"2026-03-01T11:59:00Z":     "2026-03-01T11:00:00.000Z",
		"2026-03-01T11:58:59.999Z": "2026-03-01T11:01:00.001Z",
		"2026-03-01T12:01:00Z":     "2026-03-01T11:00:00.000Z",
		"2026-03-01T13:00:00Z":     "2026-03-01T10:00:00.000Z",
		"soon":                     "2026-03-01T11:00:00.000Z",
	} {
		line := stored(t, `"originalTimestamp":"2026-03-01T11:00:00Z","sentAt":"`+sentAt+`"`)
		assert.Equal(t, want, gjson.Get(line, "timestamp").Str, sentAt)
	}
	events, _, err := parse([]byte(`{"batch":[{"type":"page","userId":"u","timestamp":"2026-03-01T11:00:00Z","sentAt":"1999-01-01"}],"sentAt":"2026-03-01T11:30:00Z"}`), true, arrival())
	require.NoError(t, err)
	assert.Equal(t, "2026-03-01T11:30:00.000Z", gjson.GetBytes(events[0].Line, "timestamp").Str, "the envelope's sentAt counts")
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestAnInvalidEventSparesItsBatch(t *testing.T) {
	const good = `{"type":"page","userId":"u"}`
	page := func(v string) string { return `{"type":"page","userId":"u","v":` + v + `}` }
	for bad, reason := range map[string]string{
		`null`:                          "not a JSON object",
		`{"userId":"u","event":"E"}`:    `no "type"`,
		`{"type":"click","userId":"u"}`: `"click" is not one of`,
		`{"type":"page","userId":""}`:   "neither",
		`{"type":"track","userId":"u"}`: `needs an "event"`,
		page("\"\xc3\""):                "UTF-8",
		page("\"\xed\xa0\x80\""):        "UTF-8",
		page(nested(event.MaxDepth)):    "deeper than 64",
		page(nested(1_000_000)):         "deeper than 64",
		page(`"` + strings.Repeat("x", event.MaxEventSize) + `"`):         "over 768 KiB",
		page(`"\ud83d` + strings.Repeat("x", 3*event.MaxEventSize) + `"`): "over 768 KiB",
	} {
		events, rejected, err := parse([]byte(`{"batch":[`+good+`,`+bad+`,`+page(nested(event.MaxDepth-1))+`]}`), true, arrival())
		require.NoError(t, err, reason)
		assert.Len(t, events, 2, reason)
		require.Len(t, rejected, 1, reason)
		assert.Equal(t, 1, rejected[0].Index)
		assert.Contains(t, rejected[0].Reason, reason)
		assert.True(t, bad == string(rejected[0].Raw), "the event is kept as it came")
	}
}

func TestTheSizeLimitIsOfTheStoredLine(t *testing.T) {
	fill := event.MaxEventSize - len(stored(t, `"v":""`))
	assert.Len(t, stored(t, `"v":"`+strings.Repeat("x", fill)+`"`+strings.Repeat(" ", 1<<20)), event.MaxEventSize)
	_, rejected, err := parse([]byte(`{"userId":"u","event":"E","v":"`+strings.Repeat("x", fill+1)+`"}`), true, arrival())
	require.NoError(t, err)
	assert.Len(t, rejected, 1)
}

func TestRequestLimits(t *testing.T) {
	batch := func(n, contextSize int) []byte {
		return fmt.Appendf(nil, `{"batch":[%s],"context":{"v":"%s"}}`, strings.Repeat(`,{"type":"page","userId":"u"}`, n)[1:], strings.Repeat("x", contextSize))
	}
	events, _, err := parse(batch(event.MaxEvents, 100), true, arrival())
	require.NoError(t, err)
	assert.Len(t, events, event.MaxEvents)

	for _, body := range [][]byte{batch(event.MaxEvents+1, 0), batch(5000, 10_000), batch(5000, 1<<20), batch(5000, 4<<20)} {
		_, _, err = parse(body, true, arrival())
		assert.ErrorIs(t, err, event.ErrTooLarge)
	}
}

func TestAFaultInTheEnvelopeIsNamed(t *testing.T) {
	_, rejected, err := parse([]byte("{\"context\":{\"city\":\"Z\xfcrich\"},\"batch\":[{\"type\":\"page\",\"userId\":\"u\"}]}"), true, arrival())
	require.NoError(t, err)
	require.Len(t, rejected, 1)
	assert.Equal(t, "the event is not valid UTF-8, with what its envelope adds", rejected[0].Reason)
}

func TestASyntaxErrorSaysWhere(t *testing.T) {
	for body, want := range map[string]string{
		"":                           "empty",
		"{\n\"a\":1,\n'b':2}":        `unexpected "'" at byte 10, on line 3`,
		`{"a":"cut`:                  "ends too soon",
		strings.Repeat("[", 1<<20):   "ends too soon",
		"\x1f\x8b\x08":               "lacks Content-Encoding: gzip",
		`{"batch":{"type":"track"}}`: "must be an array",
	} {
		_, _, err := parse([]byte(body), true, arrival())
		assert.ErrorContains(t, err, want)
	}
}

func TestKeysInTheBody(t *testing.T) {
	const page = `{"type":"page","userId":"u"`
	sources := map[string]string{"k1": "web", "k2": "ios"}
	for _, c := range []struct {
		body, key string
		want      []string // each event's source and appId
	}{
		{page + `,"appId":"k1"}`, "k1", []string{"web "}},
		{page + `,"appId":"k2","writeKey":"k1"}`, "k1", []string{"web k2"}},
		{`{"writeKey":"k1","batch":[` + page + `,"writeKey":"k2","appId":"k1"}]}`, "k1", []string{"web k1"}},
		{`{"appId":"k1","batch":[` + page + `,"appId":"k1"},` + page + `,"appId":"shop"}]}`, "k1", []string{"web ", "web shop"}},
		{`{"batch":[` + page + `},` + page + `,"writeKey":"k1"},` + page + `,"writeKey":"k2"},` + page + `,"writeKey":"k3"}]}`, "k1", []string{"web ", "web ", "ios "}},
	} {
		var p event.Parser
		require.NoError(t, p.Scan([]byte(c.body), true))
		assert.Equal(t, c.key, p.WriteKey())
		a := arrival()
		a.SourceOf = func(key string) (string, bool) { return sources[key], sources[key] != "" }
		events, _, err := p.Build(nil, a)
		require.NoError(t, err)
		var got []string
		for _, e := range events {
			assert.NotContains(t, string(e.Line), "writeKey")
			got = append(got, gjson.GetBytes(e.Line, "sourceName").Str+" "+gjson.GetBytes(e.Line, "appId").Str)
		}
		assert.Equal(t, c.want, got, c.body)
	}
}

func TestAParserKeepsNothingOfTheLastBody(t *testing.T) {
	var p event.Parser
	require.NoError(t, p.Scan([]byte(`{"writeKey":"k","context":{"a":1},"sentAt":1,"batch":[{"type":"page", "userId":"u"},1]}`), true))
	_, _, err := p.Build(nil, arrival())
	require.NoError(t, err)
	p.Reset()

	require.NoError(t, p.Scan([]byte(`{"userId":"u","event":"E","messageId":"m"}`), true))
	events, rejected, err := p.Build(nil, arrival())
	require.NoError(t, err)
	assert.Empty(t, rejected)
	assert.Empty(t, p.WriteKey())
	require.Len(t, events, 1)
	assert.Equal(t, stored(t, `"messageId":"m"`), string(events[0].Line))
}

func TestKeyAndFilter(t *testing.T) {
	track := event.Line(`{"context":{"userId":"inner"},"userId":null,"anonymousId":"a\u00e9","type":"track","event":"Paid","name":"Home","sourceName":"web"}`)
	page := event.Line(`{"anonymousId":"a","userId":"u","type":"page","name":"Home","sourceName":"ios"}`)
	assert.Equal(t, "aé", string(track.Key()))
	assert.Equal(t, "u", string(page.Key()))

	for _, c := range []struct {
		filter      event.Filter
		track, page bool
	}{
		{event.Filter{}, true, true},
		{event.Filter{Names: []string{"Home"}}, false, true},
		{event.Filter{Names: []string{"Paid", "Home"}, Sources: []string{"web"}}, true, false},
		{event.Filter{Types: []string{"page"}}, false, true},
		{event.Filter{Users: []string{"aé"}}, true, false},
	} {
		assert.Equal(t, c.track, c.filter.Matches(track), c.filter)
		assert.Equal(t, c.page, c.filter.Matches(page), c.filter)
	}
}
