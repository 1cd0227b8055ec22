package event_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// fieldOfEach returns one field of each event that a body stores.
func fieldOfEach(t *testing.T, body, path string) (values []string) {
	t.Helper()
	events, rejected, err := parse([]byte(body), true, arrival())
	require.NoError(t, err, body)
	require.Empty(t, rejected, body)
	for _, e := range events {
		requireStrict(t, e.Line)
		values = append(values, gjson.GetBytes(e.Line, path).String())
	}
	return values
}

func TestAnOldSentAtIsAWaitOnlyForSDKsThatStampItOnce(t *testing.T) {
	const day = 24 * time.Hour
	now := arrival().ReceivedAt.UTC()
	for _, c := range []struct {
		library   string
		sentAgo   time.Duration
		corrected bool
	}{
		{"analytics-go", 76 * time.Second, false},
		{"analytics-java", time.Hour, false},
		{"analytics-php", time.Hour, false},
		{"analytics-swift", 2 * time.Hour, false},
		{"Analytics-CSharp", 3 * day, false},
		{"analytics-kotlin", 30 * day, false},
		{"analytics-kotlin", 30*day + time.Second, true},
		{"analytics-kotlin", -time.Hour, true},
		{"analytics.js", time.Hour, true},
		{"analytics-python", time.Hour, true},
		{"", time.Hour, true},
	} {
		sent := now.Add(-c.sentAgo)
		want := sent
		if c.corrected {
			want = now
		}
		var (
			page    = fmt.Sprintf(`"type":"page","userId":"u","timestamp":%d`, sent.Unix())
			context = fmt.Sprintf(`"context": {"app": {"name": "x"}, "library": {"name": %q}}`, c.library)
			sentAt  = fmt.Sprintf(`"sentAt":%d`, sent.Unix())
		)
		for _, body := range []string{
			`{` + page + `,` + context + `,` + sentAt + `}`,
			`{"batch":[{` + page + `,` + context + `}],` + sentAt + `}`,
			`{"batch":[{` + page + `}],` + context + `,` + sentAt + `}`,
			`{"batch":[{` + page + `,` + sentAt + `}],` + context + `}`,
		} {
			assert.Equal(t, []string{want.Format("2006-01-02T15:04:05.000Z")}, fieldOfEach(t, body, "timestamp"), body)
		}
	}
}

func TestEachEventOfABatchGoesByItsOwnLibrary(t *testing.T) {
	var pages []string
	for _, library := range []string{"analytics-go", "analytics-go", "analytics-golf", "analytics-go", "analytics.js"} {
		pages = append(pages, `{"type":"page","userId":"u","timestamp":"2026-03-01T10:00:00Z","context":{"library":{"name":"`+library+`"}}}`)
	}
	const kept, moved = "2026-03-01T10:00:00.000Z", "2026-03-01T11:00:00.000Z"
	body := `{"sentAt":"2026-03-01T11:00:00Z","batch":[` + strings.Join(pages, ",") + `]}`
	assert.Equal(t, []string{kept, kept, moved, kept, moved}, fieldOfEach(t, body, "timestamp"))
}

func TestAnUnsetSentAtCorrectsNothing(t *testing.T) {
	for _, unset := range []string{`"0001-01-01T00:00:00Z"`, `"0001-01-01T00:00:00"`, `"1900-01-01"`, `"1970-01-01T00:00:00.000Z"`, `"1970-01-01T00:00:00-05:00"`, `0`, `-1`, `""`} {
		line := stored(t, `"timestamp":"2026-03-01T11:00:00Z","sentAt":`+unset)
		assert.Equal(t, "2026-03-01T11:00:00.000Z", gjson.Get(line, "timestamp").Str, unset)
	}
}

func TestTimesAsLanguagesPrintThem(t *testing.T) {
	for _, sent := range []string{
		"2021-06-01 12:00:00 +0200 CEST",
		"2021-06-01 10:00:00 +0000 UTC",
		"2021-06-01 07:00:00.000000001 -0300 -03 m=+1234.000123456",
		"2021-06-01 15:45:00 +0545 +0545",
		"2021-6-1T10:00:00Z",
		"2021-06-01T9:0:0-01",
		"2021/6/01 10:00",
		"2021-06-01T12:00+02:00[Europe/Paris]",
		"2021-06-01T10:00:00,000Z[UTC]",
		"20210601T100000Z",
		"Tue, 01 Jun 2021 10:00:00 GMT",
		"Tue, 1 Jun 2021 12:00:00 +0200",
		"Tue Jun 01 2021 12:00:00 GMT+0200 (Mitteleuropäische Sommerzeit)",
	} {
		assert.Equal(t, "2021-06-01T10:00:00.000Z", gjson.Get(stored(t, `"timestamp":"`+sent+`"`), "timestamp").Str, sent)
	}
	for _, unreadable := range []string{"2021-06-01 12:00:00 CST", "2021-13-1", "2021-6-31", "1/6/2021", "2021-06-01 10:00 PM", "0001-01-01T00:00:00Z"} {
		events, _, err := parse([]byte(`{"type":"page","userId":"u","timestamp":"`+unreadable+`"}`), true, arrival())
		require.NoError(t, err)
		assert.True(t, events[0].TimeUnreadable, unreadable)
		assert.Equal(t, "2026-03-01T12:00:00.000Z", gjson.GetBytes(events[0].Line, "timestamp").Str, unreadable)
	}
}

func TestCommasAreForgivenOnlyBetweenABatchsEvents(t *testing.T) {
	events := strings.NewReplacer("A", `{"type":"page","userId":"a"}`, "B", `{"type":"page","userId":"b"}`)
	for _, batch := range []string{",A,B", "A,,B", "AB", "A,B,", " , ,A\nB , "} {
		assert.Equal(t, []string{"a", "b"}, fieldOfEach(t, `{"batch":[`+events.Replace(batch)+`]}`, "userId"), batch)
	}
	assert.Empty(t, fieldOfEach(t, `{"batch":[,]}`, "userId"))
	for _, body := range []string{
		`{"batch":[A 1]}`, `{"batch":[1 A]}`, `{"batch":[A,`, `{"batch":[A],,"a":1}`, `{"batch":[{"type":"page",,"userId":"u"}]}`,
		`{"batch":[{"type":"page","userId":"u","list":[AB]}]}`, `{"batch":[,],"batch":null,"type":"page","userId":"u"}`,
	} {
		_, _, err := parse([]byte(events.Replace(body)), true, arrival())
		assert.ErrorContains(t, err, "not valid JSON", body)
	}
}

func TestOnlyAPhoneThatSendsForItselfGetsItsAddress(t *testing.T) {
	const ip = "203.0.113.9"
	for members, want := range map[string]string{
		`"context":{"device":{"type":"android"},"library":{"name":"analytics-kotlin"}}`: ip,
		`"context": {"device": {"id": "d", "type": "iOS"}}`:                             ip,
		`"context":{"device":{"type":"ios"},"ip":"192.0.2.1"}`:                          "192.0.2.1",
		`"context":{"device":{"type":"jvm"},"library":{"name":"analytics-kotlin"}}`:     "",
		`"context":{"device":{"type":"ios"},"library":{"name":"analytics-python"}}`:     "",
		`"context":{"device":{"type":"ios"}},"receivedAt":"2021-06-01T10:00:00.000Z"`:   "",
		`"context":{},"properties":{"device":{"type":"ios"}}`:                           "",
	} {
		line := stored(t, members)
		assert.Equal(t, want, gjson.Get(line, "context.ip").Str, members)
		assert.False(t, gjson.Get(line, "context.userAgent").Exists())
	}
	assert.Equal(t, []string{ip}, fieldOfEach(t, `{"batch":[{"type":"page","userId":"u"}],"context":{"device":{"type":"ios"}}}`, "context.ip"))
}

func TestAScanAsksForTheMemoryOfManyEvents(t *testing.T) {
	body := []byte(`{"batch":[` + strings.Repeat("1,", event.MaxEvents) + `]}`)
	asked := 0
	require.NoError(t, new(event.Parser).ScanWithin(body, true, func(bytes int) bool {
		asked += bytes
		return true
	}))
	assert.Greater(t, asked, 100*len(body))
	assert.ErrorIs(t, new(event.Parser).ScanWithin(body, true, func(int) bool { return false }), event.ErrNoMemory)
}

func TestRejectedEventsCountTheirEnvelopeTowardTheLimit(t *testing.T) {
	_, _, err := parse([]byte(`{"batch":[`+strings.Repeat("1,", 5000)+`],"context":{"v":"`+strings.Repeat("x", 10_000)+`"}}`), true, arrival())
	assert.ErrorIs(t, err, event.ErrTooLarge)
}
