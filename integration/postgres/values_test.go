//go:build integration

package postgres

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/snake"
)

func keepsDrift(w *warehouse) {
	file, err := os.ReadFile("testdata/drift.jsonl")
	require.NoError(w, err)
	events := slices.Collect(strings.Lines(string(file)))
	for _, event := range events {
		w.send(event)
	}
	w.expect("SELECT count(*), sum(revenue) FROM web.order_completed WHERE user_id = 'u1'", "5|35.00")
	w.expect("SELECT plan, sku, order_id, note, big, _extra FROM web.order_completed ORDER BY id",
		"pro|850||||",
		`free|||||{"properties": {"sku": "sku-850"}}`,
		`||o2|||{"properties": {"id": "not the message's", "orderId": "o1"}}`,
		"|||a\ufffdb|18446744073709551617|"+`{"properties": {"": 1, "revenue": "unknown"}}`,
		`|||||{"userID": "mistyped"}`)
	w.expect("SELECT sum(価格) FROM web.order_completed", "1200")
	w.requireEveryValue(events)
}

func keepsHostileValues(w *warehouse) {
	var all []string
	for seed := range uint64(3) {
		events := sinktest.Hostile(seed, 400)
		for batch := range slices.Chunk(events, 150) {
			w.send(batch...)
		}
		all = append(all, events...)
	}
	w.requireEveryValue(all)

	before := w.snapshot("web")
	slices.Reverse(all)
	w.send(all...)
	require.Equal(w, before, w.snapshot("web"), "sending the events again changed something")

	w.send(track("keys", "Keys", `{"\u0000":1,"\ufffd":2}`))
	w.expect("SELECT value FROM web.keys, jsonb_each(_extra -> 'properties') ORDER BY 1", "1", "2")
}

func keepsWideRows(w *warehouse) {
	w.config.Layout.MaxColumns = 1580
	w.reopen()
	values := []string{`"` + strings.Repeat("x", 23) + `"`, `true`, `"2021-06-01T10:00:00Z"`, `1234567890123456789.5`, `"` + strings.Repeat("ab", 60) + `"`}
	wide := func(from, to int) string {
		var members []string
		for i := from; i < to; i++ {
			members = append(members, fmt.Sprintf(`"k%d":%s`, i, values[i%len(values)]))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	events := []string{track("wide", "Wide", wide(0, 2000))}
	for from := 0; from < 2000; from += 500 {
		events = append(events, identify("u1", "2021-06-01T10:00:00Z", wide(from, from+500)))
	}
	for _, event := range events {
		w.send(event)
	}
	w.requireEveryValue(events)
	w.expect(`SELECT count(*) FROM web.users u, jsonb_each(jsonb_strip_nulls(to_jsonb(u)) || (_extra -> 'traits')) WHERE key ~ '^k'`, "2000")
}

// requireEveryValue looks for each value of each event where the docs say that it is.
func (w *warehouse) requireEveryValue(events []string) {
	w.Helper()
	rows := map[string][]gjson.Result{}
	for _, table := range slices.DeleteFunc(w.tablesOf("web"), func(name string) bool { return name == "users" || name == "accounts" }) {
		for _, row := range w.Query(fmt.Sprintf("SELECT id, row_to_json(whole_row) FROM web.%q whole_row", table)) {
			rows[row[0]] = append(rows[row[0]], gjson.Parse(row[1]))
		}
	}
	require.Len(w, rows, len(events))

	for _, line := range sinktest.Stored(w.T, "web", events...) {
		event := gjson.Parse(escapedNUL.ReplaceAllString(line, `$1\ufffd`))
		id := event.Get("messageId").Str
		search := newSearch(rows[id])
		for key, value := range event.ForEach {
			if key.Str != "type" && key.Str != "sourceName" {
				search.find([]string{key.Str}, value)
			}
		}
		require.Empty(w, search.missing, "values of %s are missing", id)
	}
}

var escapedNUL = regexp.MustCompile(`([^\\])\\u0000`)

// A search looks for one event's values in its rows.
type search struct {
	columns map[string][]gjson.Result
	extras  []map[string]string
	missing []string
}

func newSearch(rows []gjson.Result) *search {
	s := &search{columns: map[string][]gjson.Result{}}
	for _, row := range rows {
		for name, value := range row.ForEach {
			s.columns[name.Str] = append(s.columns[name.Str], value)
		}
		s.extras = append(s.extras, sinktest.Values(row.Get("_extra").Raw))
	}
	return s
}

func (s *search) find(path []string, value gjson.Result) {
	isEmptySection := value.Raw == "{}" && slices.Contains([]string{"properties", "traits", "context"}, strings.Join(path, "."))
	switch {
	case value.Type == gjson.Null || isEmptySection || s.inExtra(path, value):
	case value.IsObject() && value.Raw != "{}":
		for key, member := range value.ForEach {
			s.find(append(slices.Clip(path), key.Str), member)
		}
	case !s.inColumn(path, value):
		s.missing = append(s.missing, fmt.Sprintf("%q: %.100s", path, value.Raw))
	}
}

func (s *search) inExtra(path []string, value gjson.Result) bool {
	prefix := quotedPath(path)
	return slices.ContainsFunc(s.extras, func(extra map[string]string) bool {
		for inner, want := range sinktest.Values(value.Raw) {
			got := extra[strings.TrimSuffix(prefix+"."+inner, ".")]
			isHuge := want == "1e999999" || want == "-1e-999999" // which jsonb can hold only as a string
			if got != want && (!isHuge || got != `"`+want+`"`) {
				return false
			}
		}
		return true
	})
}

func quotedPath(path []string) string {
	steps := make([]string, len(path))
	for i, key := range path {
		steps[i] = fmt.Sprintf("%q", key)
	}
	return strings.Join(steps, ".")
}

// inColumn uses the column up, so that two values cannot both be found in it. A page's name and
// category may be, since SDKs send each twice.
func (s *search) inColumn(path []string, value gjson.Result) bool {
	name := columnName(path)
	found := slices.ContainsFunc(s.columns[name], func(stored gjson.Result) bool { return sameValue(value, stored) })
	if found && name != "name" && name != "category" {
		delete(s.columns, name)
	}
	return found
}

func columnName(path []string) string {
	switch path[0] {
	case "messageId":
		return "id"
	case "event":
		return "event_text"
	case "properties", "traits":
		path = path[1:]
	}
	words := make([]string, len(path))
	for i, key := range path {
		words[i] = snake.Case(key)
	}
	name := strings.Join(words, "_")
	return strings.ToValidUTF8(name[:min(len(name), 63)], "")
}

func sameValue(sent, stored gjson.Result) bool {
	text := func(v gjson.Result) string {
		if v.Type == gjson.String {
			return v.Str
		}
		return v.Raw
	}
	switch {
	case stored.Type == gjson.Null:
		return false
	case text(sent) == text(stored):
		return true
	case sent.IsArray():
		return maps.Equal(sinktest.Values(sent.Raw), sinktest.Values(stored.Str))
	case stored.Type == gjson.Number:
		return sinktest.ExactNumber(text(sent)) == sinktest.ExactNumber(stored.Raw)
	}
	storedTime, err := time.Parse(time.RFC3339, stored.Str)
	return err == nil && slices.ContainsFunc([]string{time.RFC3339, time.DateOnly}, func(layout string) bool {
		sentTime, err := time.Parse(layout, sent.Str)
		return err == nil && sentTime.Equal(storedTime)
	})
}
