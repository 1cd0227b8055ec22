package warehouse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/sink"
)

// wide is an object's members: n keys, each the prefix and a number.
func wide(prefix string, n int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(`"%s%d":1`, prefix, i)
	}
	return strings.Join(members, ",")
}

func (w *memory) kindOf(table, column string) Kind {
	if t := w.tables[table]; t != nil && t.Columns[column] != nil {
		return t.Columns[column].Type.Kind
	}
	return Unknown
}

func TestReservedNamesGetTheirPlaceAndTypeBeyondTheLimits(t *testing.T) {
	w := newMemory()
	w.MaxColumns, w.MaxTables = 1, 0
	w.Declared = map[string][]sink.Declared{"web": {
		{Type: "track", Event: "Seat Added", Path: []string{"properties", "seat", "rowName"}, Kind: sink.DeclaredText},
		{Type: "track", Event: "Seat Added", Path: []string{"properties", "revenue"}, Kind: sink.DeclaredText},
		{Type: "track", Event: "Left"},
		{Type: "identify", Path: []string{"traits", "since"}, Kind: sink.DeclaredTime},
		{Path: []string{"context", "beta"}},
	}}
	w.load(t,
		track("1", "Order Completed", `{"total":"free","revenue":"19.99","order_id":7,"invented":1}`),
		track("2", "seatAdded", `{"seat":{"row_name":7},"revenue":1,"price":"19.99","value":"blue"}`),
		track("3", "Left", `{"seat":{"row_name":7}},"context":{"beta":true}`),
		track("4", "Invented", "{}"),
		identifyAt("5", 1, `{"email":1,"since":"2026-01-02"}`),
	)
	for place, want := range map[columnPlace]Kind{
		{"order_completed", "total"}: Decimal, {"order_completed", "revenue"}: Decimal, {"order_completed", "order_id"}: Decimal,
		{"order_completed", "invented"}: Unknown, {"invented", "id"}: Unknown,
		{"seat_added", "seat_row_name"}: Text, {"seat_added", "revenue"}: Text, {"seat_added", "price"}: Decimal, {"seat_added", "value"}: Text,
		{"left", "seat_row_name"}: Unknown, {"left", "context_beta"}: Boolean, {"tracks", "context_beta"}: Boolean,
		{"users", "email"}: Text, {"users", "since"}: Time, {"identifies", "since"}: Time,
	} {
		assert.Equal(t, want, w.kindOf(place.table, place.column), place)
	}
	assert.Regexp(t, `a schema is full: web\..*a table is full: web.left, web.order_completed\.`, w.findings()["WarehouseFull"])
}

func TestOneEventAddsAHundredColumnsAndPropertiesComeFirst(t *testing.T) {
	w := newMemory()
	w.MaxColumns, w.Dialect.MaxNumbered = 300, 1000
	standard := len(layouts["page"].standard)
	members := `"context":{` + wide("c", 400) + `},"properties":{` + wide("p", 120) + `,"url":"/"}`
	for range 2 {
		w.load(t, line("page", "1", members))
		assert.Len(t, w.tables["pages"].Columns, standard+100+1)
		assert.NotContains(t, w.tables["pages"].Columns, "context_c0")
	}
	for id := range 5 {
		w.load(t, line("page", fmt.Sprint("more", id), members))
	}
	assert.Len(t, w.tables["pages"].Columns, standard+121+150, "context takes half")
}

func TestInheritedColumnsDoNotCount(t *testing.T) {
	w := newMemory()
	w.MaxColumns = 5
	columns := map[string]Type{}
	for i := range 50 {
		columns[fmt.Sprint("context_", i)] = Type{Kind: Text}
	}
	w.inherit("pages", columns)
	w.load(t, line("page", "1", `"context":{"a":1}`))
	w.load(t, line("page", "2", `"properties":{"b":1}`))
	assert.Equal(t, values{"context_a": "1"}, w.row("pages", "1"))
	assert.Equal(t, values{"_extra": `{"properties":{"b":1}}`}, w.row("pages", "2"))
}

func TestARefusedTableOrColumnStopsNothing(t *testing.T) {
	w := newMemory()
	w.MaxTables = 3
	w.refuses = func(t *Table) bool { return strings.HasPrefix(t.Name, "bad") || t.Columns["bad"] != nil }
	lines := []string{line("page", "p", `"properties":{"bad":1}`), track("good", "Good", `{"a":1}`)}
	for i := range 100 {
		lines = append(lines, track(fmt.Sprint(i), fmt.Sprint("Bad ", i), `{"a":1}`))
	}
	w.load(t, lines...)

	assert.Equal(t, "1", w.row("good", "good")["a"])
	assert.Equal(t, `{"properties":{"bad":1}}`, w.row("pages", "p")["_extra"])
	assert.Equal(t, `{"properties":{"a":1}}`, w.row("tracks", "0")["_extra"])
	assert.Contains(t, w.findings()["WarehouseTableUnusable"], "web.bad_0 (not that name)")

	w.refuses = func(*Table) bool { return true }
	_, err := w.prepare(line("screen", "s", `"a":1`))
	assert.ErrorContains(t, err, "not that name", "a fixed table has no substitute")
}

func TestHealthNamesWhatANameInAnotherScriptReplaces(t *testing.T) {
	w := newMemory()
	w.inherit("2", map[string]Type{"event": {Kind: Text}})
	w.load(t, track("1", "Paid", `{"usd":1,"цена EUR":1}`))
	assert.Empty(t, w.findings())

	w.load(t, track("2", "Paid", `{"цена USD":1}`), track("3", "Шаг 2", "{}"))
	assert.Contains(t, w.findings()["WarehouseNameReplaced"], "web.paid.цена_usd replaces usd")
	assert.Contains(t, w.findings()["WarehouseNameReplaced"], "web.шаг_2 replaces web.2")
}

func TestKeysBeyondTheLimitStayTogetherInExtra(t *testing.T) {
	w := newMemory()
	w.MaxColumns = 1
	object := wide("a", maxKeys-2) + `,"in":{` + wide("b", 5) + `},"last":1e5000`
	members := `"properties":{` + object + `},` + wide("c", maxKeys+5)
	w.load(t, line("page", "1", members+`,"userId":"u","context":{"ip":"x"}`))

	row := w.row("pages", "1")
	assert.JSONEq(t, "{"+strings.Replace(members, "1e5000", `"1e5000"`, 1)+"}", row["_extra"])
	assert.Equal(t, []string{"u", "x"}, []string{row["user_id"], row["context_ip"]})
}

func TestAPlanIsLimitedInSize(t *testing.T) {
	lines := make([]string, 40)
	for i := range lines {
		lines[i] = line("page", fmt.Sprint(i), `"other":"`+strings.Repeat("x", maxPlanSize/32)+`"`)
	}
	w := newMemory()
	w.Dialect.AppendRow = func(b []byte, cells []*Cell) []byte { return append(b, cells[len(cells)-1].Text...) }
	_, err := w.prepare(lines...)
	assert.ErrorIs(t, err, ErrTooManyRows)
}
