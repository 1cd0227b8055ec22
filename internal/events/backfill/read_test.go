package backfill

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// read returns each event as an import would store it, with "LINE: " before it, and likewise each report.
func read(t require.TestingT, text io.Reader) (events, bad []string) {
	im := &importer{ImportOptions: ImportOptions{Source: "web"}, chains: sourceChains{make: new(ingest.Config).Chain, erased: new(erased.List)}}
	o := ReadOptions{ClockTolerance: time.Minute, Progress: func(int) {}}
	o.Bad = func(at Place, reason string) { bad = append(bad, fmt.Sprintf("%d: %s", at.Line, reason)) }
	im.reader = newReader(o, func(r *record) error {
		for _, e := range im.admit(r) {
			events = append(events, fmt.Sprintf("%d: %s", e.at.Line, e.line))
		}
		return nil
	})
	in, err := Find(context.Background(), []string{Stdin}, FindOptions{Stdin: text})
	require.NoError(t, err)
	require.NoError(t, im.reader.readAll(context.Background(), in))
	return events, bad
}

// pick replaces each event by one of its gjson paths.
func pick(events []string, path string) (picked []string) {
	for _, e := range events {
		_, line, _ := strings.Cut(e, ": ")
		picked = append(picked, gjson.Get(line, path).String())
	}
	return picked
}

func page(id string) string {
	return `{"type":"page","userId":"u","messageId":"` + id + `","timestamp":"2021-06-01T10:00:00Z","context":{"a":[{}]}}`
}

func indent(json string) string { return strings.TrimSpace(gjson.Get(json, "@pretty").Raw) }

var layouts = map[string]func(events []string) string{
	"lines":           func(e []string) string { return strings.Join(e, "\n") },
	"joined":          func(e []string) string { return strings.Join(e, "") },
	"with commas":     func(e []string) string { return strings.Join(e, ",\r\n") },
	"array":           func(e []string) string { return "[" + strings.Join(e, ",") + "]" },
	"indented array":  func(e []string) string { return indent("[" + strings.Join(e, ",") + "]") },
	"indented":        func(e []string) string { return strings.Join(each(e, indent), "\n") },
	"indented joined": func(e []string) string { return strings.Join(each(e, indent), "") },
	"batch":           func(e []string) string { return indent(`{"messageId":"b","batch":[` + strings.Join(e, ",") + "]}") },
	"batches":         func(e []string) string { return `{"batch":[` + strings.Join(e, "]}\n{\"batch\":[") + "]}" },
}

func each(texts []string, change func(string) string) (changed []string) {
	for _, text := range texts {
		changed = append(changed, change(text))
	}
	return changed
}

func TestEveryLayoutGivesTheEventsOfJSONLinesHoweverItIsCutIntoReads(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	values := []string{`"}{"`, `"\"],[\\"`, `"\ud83c\udf89 é"`, `true`, `null`, `-1.50e+3`, `{"batch":[{}]}`, `[[],{}]`}
	var events []string
	for range 40 {
		events = append(events, fmt.Sprintf(`{"event":"E","userId":7,"receivedAt":"2021-06-01 10:00:00","p":%s}`, values[rng.IntN(len(values))]))
	}
	want, _ := read(t, strings.NewReader(layouts["lines"](events)))
	require.Len(t, want, len(events))
	for name, layout := range layouts {
		for _, text := range []io.Reader{strings.NewReader(layout(events)), iotest.OneByteReader(strings.NewReader(layout(events)))} {
			got, bad := read(t, text)
			assert.Empty(t, bad, name)
			assert.Equal(t, pick(want, "@this"), pick(got, "@this"), name)
		}
	}
}

func TestABadEventSpoilsNoOtherAndIsFoundByItsLine(t *testing.T) {
	broken := strings.Replace(page("x"), `"u"`, `oops`, 1)
	brokenIndented := strings.Replace(indent(page("x")), `"u"`, `oops`, 1)
	for _, c := range []struct{ text, bad string }{
		{page("a") + "\n" + page("x")[:30] + "\n" + page("b"), "2: the event is not valid JSON: it ends too soon"},
		{page("a") + "\r" + `{"type":` + "\r" + page("b"), "2: the event is not valid JSON: it ends too soon"},
		{page("a") + "\r\n" + page("x") + `,"n":1}` + "\r\n" + page("b"), "2: the event is not valid JSON: more follows its closing brace"},
		{page("a") + broken + page("b"), `1: the event is not valid JSON: unexpected "o" at byte 25`},
		{"Exported on June 1, 2021\n\n" + page("a") + "\n" + page("b"), `1: the event is not valid JSON: unexpected "E" at byte 1`},
		{page("a") + "\n" + brokenIndented + "\n" + indent(page("b")), `2: the event is not valid JSON: unexpected "o" on line 4`},
		{"[\n" + page("a") + ",\n" + brokenIndented + ",\n" + page("b") + "\n]", `3: the event is not valid JSON: unexpected "o" on line 5`},
		{"\n" + `{"batch":[` + "\n" + page("a") + ",\n7,\n" + page("b") + "]}", "4: the event is not a JSON object"},
		{page("a") + "\n" + `{"batch":["` + strings.Repeat("x", maxValueSize) + "\"]}\n" + page("b"), "2: this JSON value is over 32 MiB"},
	} {
		events, bad := read(t, strings.NewReader(c.text))
		assert.Equal(t, []string{"a", "b"}, pick(events, "messageId"), c.bad)
		require.Len(t, bad, 1, c.bad)
		assert.Contains(t, bad[0], c.bad)
	}
}

func TestAFileOfAnotherKindGetsOneRefusal(t *testing.T) {
	for text, want := range map[string]string{
		"id;properties\n1;\"{\"\"a\"\":1}\"\n": "CSV", `"id"` + "\t\"event\"\r\n": "CSV", "PK\x03\x04\x00\x00\n{": "not UTF-8", "{\x00\"\x00a\x00\n\x00{\x00": "not UTF-8",
	} {
		events, bad := read(t, strings.NewReader(text))
		assert.Empty(t, events)
		require.Len(t, bad, 1)
		assert.Regexp(t, want+".*what is read is JSON", bad[0])
	}
}

func TestAnEventInheritsFromItsBatch(t *testing.T) {
	events, bad := read(t, strings.NewReader(`{"batch":[`+page("a")+`,{"type":"page","userId":"u","originalTimestamp":"2011-01-01T00:00:00Z"}],
		"context":{"a":1,"locale":"fr"},"sentAt":"2011-01-01T00:00:10Z","receivedAt":"2021-06-01T10:00:10Z","writeKey":"secret"}`))
	assert.Empty(t, bad)
	assert.Equal(t, []string{`[{"a":[{}],"locale":"fr"},"2021-06-01T10:00:00.000Z"]`, `[{"a":1,"locale":"fr"},"2021-06-01T10:00:00.000Z"]`},
		pick(events, "[context,timestamp,writeKey]"))
}

func TestMissingTimesAreWorkedOutFromTheOthers(t *testing.T) {
	const device, sent = `"originalTimestamp":"2011-01-01T00:00:00Z"`, `"sentAt":"2011-01-01T00:00:10Z"`
	const received = `"receivedAt":"2021-06-01T12:00:10+02:00"`
	for times, want := range map[string]string{
		device + "," + sent + "," + received:                         "2021-06-01T10:00:00.000Z 2021-06-01T10:00:10.000Z",
		device + "," + received:                                      "2021-06-01T10:00:10.000Z 2021-06-01T10:00:10.000Z",
		device + `,"sentAt":"1970-01-01T00:00:00Z",` + received:      "2021-06-01T10:00:10.000Z 2021-06-01T10:00:10.000Z",
		device + `,"sentAt":0,` + received:                           "2021-06-01T10:00:10.000Z 2021-06-01T10:00:10.000Z",
		`"timestamp":null,` + received:                               "2021-06-01T10:00:10.000Z 2021-06-01T10:00:10.000Z",
		`"timestamp":1622541600,` + sent:                             "2021-06-01T10:00:00.000Z 2021-06-01T10:00:00.000Z",
		`"timestamp":1622541600,"receivedAt":"0001-01-01T00:00:00Z"`: "2021-06-01T10:00:00.000Z 2021-06-01T10:00:00.000Z",
		device + "," + sent:                                          "2011-01-01T00:00:00.000Z 2011-01-01T00:00:00.000Z",
		`"n":1`:                                                      "has no time",
		`"timestamp":"1969-01-01T00:00:00Z"`:                         "before 1970",
		`"timestamp":1622541600,"receivedAt":"01/06/2021"`:           `the receivedAt "01/06/2021" cannot be read`,
		`"timestamp":"01/06/2021",` + received:                       `the timestamp "01/06/2021" cannot be read`,
	} {
		events, bad := read(t, strings.NewReader(`{"type":"page","userId":"u",`+times+"}"))
		assert.Contains(t, strings.Join(slices.Concat(pick(events, "timestamp"), pick(events, "receivedAt"), bad), " "), want, times)
	}
}

func TestEventsThatDifferOnlyInTheirOneTimeGetDifferentIDs(t *testing.T) {
	for _, layout := range []string{
		`{"type":"page","userId":"u","timestamp":%q}`,
		`{"type":"page","userId":"u","originalTimestamp":%q}`,
		`{"type":"page","userId":"u","receivedAt":%q}`,
		`{"type":"page","userId":"u","sentAt":%q}`,
		`{"batch":[{"type":"page","userId":"u"}],"sentAt":%q}`,
		`{"batch":[{"type":"page","userId":"u"}],"receivedAt":%q}`,
	} {
		idOn := func(day string) string {
			events, bad := read(t, strings.NewReader(fmt.Sprintf(layout, day)))
			require.Len(t, events, 1, bad)
			return pick(events, "messageId")[0]
		}
		first := idOn("2021-06-01")
		assert.Equal(t, first, idOn("2021-06-01"), layout)
		assert.NotEqual(t, first, idOn("2021-06-02"), layout)
	}
}

func TestAStoredLineComesBackByteForByte(t *testing.T) {
	const line = `{"userId":"u","batch":[1],"context":{"direct":true},"type":"page","messageId":"m","sentAt":"x","originalTimestamp":7,` +
		`"timestamp":"2021-06-01T10:00:00.000Z","receivedAt":"2021-06-01T10:00:01.000Z","sourceName":"app"}`
	events, _ := read(t, strings.NewReader(line+"\n"+`{"version":1,"sink":"hook","reason":"too large","event":`+line+"}"))
	assert.Equal(t, []string{"1: " + line, "2: " + line}, events)
}

func TestARejectedEventIsRestoredAsIntakeWouldHaveStoredIt(t *testing.T) {
	const head = `{"version":1,"receivedAt":"2021-06-01T10:00:10Z","sourceName":"app","reason":"why",`
	const mended = `{"type":"page","userId":"u","timestamp":"2011-01-01T00:00:00Z"}`
	text := strings.Join([]string{
		head + `"envelope":{"context":{"locale":"fr"},"sentAt":"2011-01-01T00:00:10Z"},"body":` + strconv.Quote(mended) + "}",
		head + `"type":"identify","body":{"userId":"u"}}`,
		head + `"body_base64":"` + base64.StdEncoding.EncodeToString([]byte(`{"batch":[`+page("a")+`,{"type":"page"}]}`)) + `"}`,
		head + `"body":"{oops"}`,
		head + `"size":12}`,
	}, "\n")
	events, bad := read(t, strings.NewReader(text))
	assert.Equal(t, []string{
		`["page","app","2021-06-01T10:00:00.000Z","fr"]`, `["identify","app","2021-06-01T10:00:10.000Z"]`, `["page","app","2021-06-01T10:00:00.000Z"]`,
	}, pick(events, "[type,sourceName,timestamp,context.locale]"))
	assert.Regexp(t, `^3: .*not mended yet.*userId.*\n4: .*not valid JSON.*\n5: .*body was not kept$`, strings.Join(bad, "\n"))
	again, _ := read(t, strings.NewReader(text))
	assert.Equal(t, events, again)
}

func FuzzAnyTextIsReadToItsEnd(f *testing.F) {
	for _, layout := range layouts {
		f.Add(layout([]string{page("a"), page("b")}))
	}
	f.Add(`{"version":1,"receivedAt":"2021-06-01T10:00:10Z","reason":"","envelope":{"context":{}},"body":"{}"}`)
	f.Fuzz(func(t *testing.T, text string) {
		events, _ := read(t, strings.NewReader(text))
		for _, e := range events {
			_, line, _ := strings.Cut(e, ": ")
			require.True(t, gjson.Valid(line), line)
		}
	})
}
