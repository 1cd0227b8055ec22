package warehouse

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachValueGoesToItsColumnOrToExtra(t *testing.T) {
	for name, c := range map[string]struct {
		members string
		want    values
	}{
		"objects are flattened":       {`"properties":{"shipTo":{"City":"Oslo"}},"context":{"os":{"name":"x"}}`, values{"ship_to_city": "Oslo", "context_os_name": "x"}},
		"an array is text":            {`"properties":{"a":[1,{"b":"\n"}]}`, values{"a": `[1,{"b":"\n"}]`}},
		"a null is nothing":           {`"properties":{"a":null,"id":null}`, values{}},
		"escapes are decoded":         {`"properties":{"\u0061":"b\tc"}`, values{"a": "b\tc"}},
		"a long name is cut":          {`"properties":{"abcdefghijklmnopqrstuvwxyz":1}`, values{"abcdefghijklmnopqrstuvwx": "1"}},
		"no name is left for members": {`"properties":{"abcdefghijklmnopqrstuvw":{"a":1}}`, values{"_extra": `{"properties":{"abcdefghijklmnopqrstuvw":{"a":1}}}`}},
		"reserved and empty names":    {`"properties":{"id":1,"rowid":2,"é":3}`, values{"_extra": `{"properties":{"id":1,"rowid":2,"é":3}}`}},
		"an empty object":             {`"properties":{"a":{}},"context":{}`, values{"_extra": `{"properties":{"a":{}}}`}},
		"other top-level keys":        {`"integrations":{"All":true},"":1`, values{"_extra": `{"":1,"integrations":{"All":true}}`}},
		"snake case wins a column":    {`"properties":{"orderId":1,"order_id":2}`, values{"order_id": "2", "_extra": `{"properties":{"orderId":1}}`}},
		"context wins a column":       {`"properties":{"context_ip":"a"},"context":{"ip":"b"}`, values{"context_ip": "b", "_extra": `{"properties":{"context_ip":"a"}}`}},
		"a null wins no column":       {`"properties":{"order_id":null,"orderId":1}`, values{"order_id": "1"}},
		"an SDK's copy of the name":   {`"name":"Home","properties":{"name":"Home"}`, values{"name": "Home"}},
		"a name that differs":         {`"name":"Home","properties":{"name":"x"}`, values{"name": "Home", "_extra": `{"properties":{"name":"x"}}`}},
		"ids that identify nobody":    {`"userId":"","anonymousId":5`, values{"_extra": `{"anonymousId":5,"userId":""}`}},
		"a time as a number":          {`"sentAt":1700000000000`, values{"sent_at": "2023-11-14T22:13:20Z", "_extra": `{"sentAt":1700000000000}`}},
		"a time with seven decimals":  {`"properties":{"at":"2026-01-02T03:04:05.1234567Z"}`, values{"at": "2026-01-02T03:04:05.123456Z", "_extra": `{"properties":{"at":"2026-01-02T03:04:05.1234567Z"}}`}},
		"other scripts":               {`"properties":{"цена":1,"价格":2,"длинноеИмяСвойства":3}`, values{"цена": "1", "价格": "2", "длинное_имя_с": "3"}},
		"NUL":                         {`"properties":{"a":"x\u0000"}`, values{"a": "x\ufffd"}},
		"keys that NUL would join":    {`"x":{"\u0000":1,"\ufffd":2}`, values{"_extra": "{\"x\":{\"\ufffd\":2,\"\ufffd\U0010fffe\":1}}"}},
	} {
		w := newMemory()
		w.load(t, line("page", "1", c.members))
		assert.Equal(t, c.want, w.row("pages", "1"), name)
	}
}

func TestATrackIsInTracksAndInATableOfItsOwn(t *testing.T) {
	w := newMemory()
	w.load(t, track("1", "Order Paid", `{"sum":5}`), track("2", "orderPaid", `{"sum":"many"}`), track("1", "Order Paid", `{"sum":6}`))

	assert.Equal(t, values{"event": "order_paid", "event_text": "Order Paid"}, w.row("tracks", "1"))
	assert.Equal(t, values{"event": "order_paid", "event_text": "Order Paid", "sum": "5"}, w.row("order_paid", "1"))
	assert.Equal(t, `{"properties":{"sum":"many"}}`, w.row("order_paid", "2")["_extra"])
}

func TestATrackWithNoTableKeepsItsPropertiesInTracks(t *testing.T) {
	w := newMemory()
	w.MaxTables = 2
	w.inherit("invoices", nil)
	names := []string{"é", "Users", "Invoices", "Second"}
	lines := []string{track("0", "First", `{"a":1}`)}
	for _, name := range names {
		lines = append(lines, track(name, name, `{"a":1}`))
	}
	w.load(t, lines...)

	assert.ElementsMatch(t, []string{"first", "tracks"}, slices.Collect(maps.Keys(w.rows)))
	for _, name := range names {
		assert.Equal(t, `{"properties":{"a":1}}`, w.row("tracks", name)["_extra"], name)
	}
	assert.Contains(t, w.findings()["WarehouseFull"], "a schema is full: web.")
	assert.Contains(t, w.findings()["WarehouseTableUnusable"], "web.invoices (it has neither an event")
}

func TestValuesBeyondALimitGoToExtra(t *testing.T) {
	standard := len(layouts["group"].standard)
	for name, limit := range map[string]func(*memory){
		"the sink's columns":      func(w *memory) { w.MaxColumns = standard + 1 },
		"the warehouse's columns": func(w *memory) { w.Dialect.MaxNumbered = standard + 3 },
		"the size of a row":       func(w *memory) { w.Dialect.MaxRowSize = 1 },
	} {
		w := newMemory()
		limit(w)
		w.load(t, line("group", "1", `"traits":{"a":1,"b":2},"groupId":"g"`))
		assert.Equal(t, values{"a": "1", "group_id": "g", "_extra": `{"traits":{"b":2}}`}, w.row("groups", "1"), name)
	}
}

func TestAnInheritedTableKeepsItsTypesAndGainsOnlyWhatIsNeeded(t *testing.T) {
	w := newMemory()
	w.MaxColumns = 1
	w.inherit("pages", map[string]Type{"sum": {Kind: Integer, Size: 64}, "made": {Kind: Text}}).Columns["made"].Generated = true
	w.load(t, line("page", "1", `"userId":"u","properties":{"sum":19.99,"made":"x"}`))

	assert.Equal(t, values{"user_id": "u", "_extra": `{"properties":{"made":"x","sum":19.99}}`}, w.row("pages", "1"))
	columns := slices.Sorted(maps.Keys(w.tables["pages"].Columns))
	assert.Equal(t, []string{"_extra", "id", "made", "received_at", "sum", "user_id", "uuid_ts"}, columns)
}

func TestAnEventThatNoTableCanHoldIsARowError(t *testing.T) {
	w := newMemory()
	w.inherit("pages", map[string]Type{"id": {Name: "STRING(2)", Kind: Text, Size: 2}})
	for cause, event := range map[string]string{
		`no table for events of type "ping"`:            line("ping", "1", `"a":1`),
		"no messageId":                                  track("", "Paid", "{}"),
		"too long for web.pages, where it is STRING(2)": line("page", "abc", `"a":1`),
	} {
		_, err := w.prepare(event)
		assert.ErrorAs(t, err, new(*RowError), cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAnIDThatIsTooLongIsHashed(t *testing.T) {
	const long, hashed = "eleven byte", "sha256:f716c745490b62d9ed293afd644f67d273a602579e2b06103acf68f152455f5d"
	w := newMemory()
	identify := strings.Replace(identifyAt(long, 1, `{"a":1}`), `"u"`, `"`+long+`"`, 1)
	w.load(t, identify, identify)
	w.load(t, strings.Replace(identifyAt("2", 2, `{"b":2}`), `"u"`, `"`+long+`"`, 1))

	assert.Len(t, w.rows["identifies"], 2)
	assert.Equal(t, `{"messageId":"eleven byte"}`, w.row("identifies", hashed)["_extra"])
	assert.Equal(t, long, w.row("identifies", hashed)["user_id"])
	assert.Equal(t, values{"a": "1", "b": "2", "_extra": `{"userId":"eleven byte"}`}, w.row("users", hashed))
}

func TestOnlyWhatSendersChooseCountsAsDrift(t *testing.T) {
	w := newMemory()
	w.load(t, line("page", "0", `"properties":{"n":1}`), line("page", "1", `"_metadata":{"a":1},"integrations":{},"sentAt":"2026-01-02T03:04:05.1234567Z"`))
	assert.Empty(t, w.findings())

	drifting := line("page", "2", `"_metadata":{},"integrations":{},"sentAt":1700000000,"other":1,"properties":{"n":"many"}`)
	p, err := w.prepare(drifting)
	require.NoError(t, err)
	assert.Equal(t, 2, p.Sets()[0].Rows[0].Extras)
	w.load(t, drifting)
	assert.Contains(t, w.findings()["WarehouseColumnMisfit"], "web.pages.n (NUMBER).")

	w.Findings.forget(time.Now().Add(findingLife + time.Second))
	assert.Empty(t, w.findings())
}

func TestAFixedTableOfAnotherShapeIsNoRowsFault(t *testing.T) {
	for cause, columns := range map[string]map[string]Type{
		"no id column of text":           {"id": {Kind: Integer}},
		"no received_at column of times": {"received_at": {Kind: Text}},
		"its column _extra is not JSON":  {"_extra": {Kind: Text}},
	} {
		w := newMemory()
		w.inherit("tracks", columns)
		_, err := w.prepare(track("1", "Paid", "{}"))
		assert.ErrorContains(t, err, cause)
		assert.NotErrorAs(t, err, new(*RowError), cause)
	}
}

func TestRowsComeInOneOrderOfTablesAndIDs(t *testing.T) {
	p, err := newMemory().prepare(track("3", "Paid", `{"a":2}`), track("123456782", "Paid", "{}"), track("123456781", "Paid", "{}"))
	require.NoError(t, err)
	var order []string
	for _, set := range p.Sets() {
		for _, r := range set.Rows {
			order = append(order, set.Table.Name+" "+r.ID)
		}
	}
	assert.Equal(t, []string{"paid 123456781", "paid 123456782", "paid 3", "tracks 123456781", "tracks 123456782", "tracks 3"}, order)
}

type forgetfulCatalog struct{ *memory }

func (forgetfulCatalog) Migrate(context.Context, *Table) error { return nil }

func TestPrepareGivesUpOnTablesThatKeepChanging(t *testing.T) {
	w := newMemory()
	w.Catalog = forgetfulCatalog{w}
	_, err := w.prepare(track("1", "Paid", "{}"))
	assert.EqualError(t, err, "the tables of schema web keep changing")
}
