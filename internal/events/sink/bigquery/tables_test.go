package bigquery

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/bigquery/bigquerytest"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/sink/warehouse"
)

func TestEachTableIsPartitionedAndHasAView(t *testing.T) {
	r := newRig(t)
	r.send(track("t1", "Order Completed", `{"revenue":"19.99","ok":true,"at":"2021-06-01T12:00:00+02:00","big":9007199254740993,"rowNumber":1,"loadedAt":2}`))
	for _, name := range append([]string{"order_completed"}, warehouse.FixedTables...) {
		assert.Equal(t, &rest.Partitioning{Type: "DAY"}, r.Table("web", name).Partitioning)
		assert.Contains(t, r.Table("web", name+"_view").View.Query, "`shop.web."+name+"`")
	}
	assert.Equal(t, `19.99|true|2021-06-01T10:00:00Z||{"properties":{"big":9007199254740993,"rowNumber":1,"loadedAt":2}}`,
		r.values("order_completed", "t1", "revenue ok at big _extra"))
}

func TestSegmentsTablesAreTakenOver(t *testing.T) {
	r := newRig(t)
	r.inherit("paid", "event STRING REQUIRED, user_id STRING REQUIRED, Total INTEGER, seen DATETIME, tags STRING REPEATED, cents NUMERIC")
	r.Edit("web", "paid", func(t *bigquerytest.Table) {
		t.Schema.Fields[0].Others = map[string]jsontext.Value{"description": []byte(`"The message"`)}
	})
	const ownQuery = "SELECT 'the last 900 days'"
	r.create(&rest.Table{Reference: r.client().Reference("web", "paid_view"), View: &rest.View{Query: ownQuery}})
	r.inherit("users", "plan STRING, city STRING, notes RECORD",
		`{"id":"ann","received_at":"2021-06-01T00:00:00Z","loaded_at":"2021-06-01T01:00:00Z","plan":"trial"}`,
		`{"id":"ann","received_at":"2021-06-10T00:00:00Z","loaded_at":"2021-06-10T01:00:00Z","plan":"free","city":"Oslo","notes":{"by":"sales"}}`)

	r.send(
		track("t1", "Paid", `{"total":9007199254740993,"seen":"2021-06-01T10:00:00Z","cents":0.5,"new":1}`),
		`{"type":"track","messageId":"t2","anonymousId":"a","event":"Paid","properties":{"total":19.99,"tags":["a"],"cents":1e-10}}`,
		identify("i1", "ann", 5, `{"city":"Bergen","age":30}`), identify("i2", "ann", 20, `{"plan":"pro"}`),
	)
	assert.Equal(t, "9007199254740993|2021-06-01T10:00:00|0.5|1|", r.values("paid", "t1", "total seen cents new _extra"))
	assert.Equal(t, `{"properties":{"total":19.99,"tags":["a"],"cents":1e-10}}`, r.values("paid", "t2", "_extra"))
	assert.Equal(t, `pro|Oslo|30|{"by":"sales"}`, r.values("users", "ann", "plan city age notes"))
	assert.Equal(t, ownQuery, r.Table("web", "paid_view").View.Query)
	assert.Contains(t, r.Table("web", "paid").Schema.Fields[0].Others, "description")
	assert.NotNil(t, r.Table("web", "users_view"))
}

func TestUsersHasEachTraitsLatestValue(t *testing.T) {
	r := newRig(t)
	r.send(identify("i1", "ann", 10, `{"plan":"pro","age":30,"city":"Oslo"}`))
	r.send(identify("i2", "ann", 5, `{"plan":"free","name":"Ann"}`), identify("i3", "ann", 11, `{"city":null,"age":"thirty"}`))
	assert.Equal(t, `pro|Ann|||{"traits":{"age":"thirty"}}`, r.values("users", "ann", "plan name city age _extra"))
	r.send(identify("i4", "ann", 1, `{"plan":"old"}`))
	assert.Equal(t, 2, r.rows("users"), "an event that changes nothing adds no row")

	r.send(`{"type":"group","messageId":"g1","userId":"ann","groupId":"acme","traits":{"seats":5}}`)
	assert.Equal(t, "5", r.values("accounts", "acme", "seats"))
}

func TestNodesThatWriteAtOnceLoseNoColumnAndNoTrait(t *testing.T) {
	r := newRig(t)
	var nodes sync.WaitGroup
	for node := range 4 {
		d, own := r.open(), fmt.Sprintf(`{"from%d":%[1]d}`, node)
		batch := r.add(d, identify(fmt.Sprint("i", node), "ann", 1, own), track(fmt.Sprint("t", node), "Paid", own), track(fmt.Sprint("s", node), "Shared", `{"v":`+[]string{"1", `"a"`}[node%2]+`}`))
		nodes.Go(func() { sinktest.Deliver(t, d, batch) })
	}
	nodes.Wait()
	assert.Equal(t, "0|1|2|3", r.values("users", "ann", "from0 from1 from2 from3"))
	assert.Equal(t, []int{4, 4, 8}, []int{r.rows("paid"), r.rows("shared"), r.rows("tracks")})
	assert.NotContains(t, r.findings(), "WarehouseTableUnusable")
}

func TestAColumnThatIsDroppedUnderALoadComesBack(t *testing.T) {
	r := newRig(t)
	r.send(track("t1", "Paid", `{"total":1}`))
	var once sync.Once
	r.Break(faults{Request: func(request *http.Request) *rest.Error {
		if isUpload(request) {
			once.Do(func() {
				r.Edit("web", "paid", func(t *bigquerytest.Table) { t.Schema.Fields = t.Schema.Fields[:len(t.Schema.Fields)-1] })
			})
		}
		return nil
	}})
	r.send(track("t2", "Paid", `{"total":2}`))
	assert.Equal(t, "2|", r.values("paid", "t2", "total _extra"))
	assert.Equal(t, 2, r.rows("tracks"))
}

func TestNoNameTakesAViewsPlaceOrStopsTheSink(t *testing.T) {
	r := newRig(t)
	r.Break(faults{Name: "refused"})
	r.send(track("a", "Tracks View", `{"n":1}`), track("b", "Order Completed View", `{"n":2}`), track("c", "Page View", `{"n":3}`),
		track("d", "Paid", `{"refused":4}`), track("e", "Paid View", `{"n":5}`), track("f", "Refused", `{"n":6}`))
	r.send(track("g", "Page", `{"n":7}`), track("h", "Order Completed", `{}`))
	for id, want := range map[string]int{"a": 1, "b": 2, "e": 5, "f": 6} {
		assert.Equal(t, fmt.Sprintf(`{"properties":{"n":%d}}`, want), r.values("tracks", id, "_extra"))
	}
	assert.Equal(t, `{"properties":{"refused":4}}`, r.values("paid", "d", "_extra"))
	assert.Equal(t, "3 7", r.values("page_view", "c", "n")+" "+r.values("page", "g", "n"))
	for _, view := range []string{"tracks_view", "order_completed_view", "paid_view", "page_view_view"} {
		assert.Equal(t, rest.ViewType, r.Table("web", view).Type, view)
	}
	assert.Contains(t, r.findings()["WarehouseTableUnusable"], "so `web.page` has no view")
}

func TestAValueThatBigQueryRefusesStopsNothingAndHarmsNoOtherRow(t *testing.T) {
	r := newRig(t)
	r.Break(faults{Job: func(_, row string) *rest.Error {
		return map[bool]*rest.Error{true: {Reason: rest.Invalid}}[gjson.Get(row, "note").Str == "poison"]
	}})
	r.send(track("t1", "Paid", `{"note":"a"}`), track("t2", "Paid", `{"note":"poison","id":7}`), track("t3", "Paid", `{"note":"c"}`),
		identify("i1", "ann", 1, `{"note":"poison"}`), identify("i2", "bob", 1, `{"note":"b"}`))
	assert.Equal(t, "a c b", r.values("paid", "t1", "note")+" "+r.values("paid", "t3", "note")+" "+r.values("users", "bob", "note"))
	assert.Equal(t, `ann||{"properties":{"id":7},"_refused":{"note":"poison"}}`, r.values("paid", "t2", "user_id note _extra"))
	assert.Equal(t, `{"_refused":{"note":"poison"}}`, r.values("identifies", "i1", "_extra"))
	assert.Equal(t, 3, r.rows("paid"))
	assert.Contains(t, r.findings()["WarehouseTableUnusable"], "`web.paid`")
}

func TestHostileEventsKeepEveryValue(t *testing.T) {
	r := newRig(t)
	events := sinktest.Hostile(1, 400)
	for batch := range slices.Chunk(events, 200) {
		r.send(batch...)
	}
	assert.NotContains(t, r.findings()["WarehouseTableUnusable"], "BigQuery")
	rows := map[string][]gjson.Result{}
	for _, name := range r.Tables("web") {
		for id, row := range r.Table("web", name).Latest() {
			rows[id] = append(rows[id], gjson.Parse(row))
		}
	}
	for _, line := range sinktest.Stored(t, "web", events...) {
		line = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`).Replace(line)
		kept := map[string]bool{`"web"`: true, gjson.Get(line, "type").Raw: true}
		for _, row := range rows[gjson.Get(line, "messageId").Str] {
			eachValue(row, func(value gjson.Result) {
				kept[spelled(value)] = true
				if value.Type == gjson.String && gjson.Valid(value.Str) { // _extra, an array, or a number in a column of text
					eachValue(gjson.Parse(value.Str), func(inner gjson.Result) { kept[spelled(inner)] = true })
				}
			})
		}
		eachValue(gjson.Parse(line), func(value gjson.Result) {
			require.True(t, value.Type == gjson.Null || kept[spelled(value)] || kept[value.Raw], "%.100s of %.500s", value.Raw, line)
		})
	}
}

func eachValue(v gjson.Result, visit func(gjson.Result)) {
	if v.Type != gjson.JSON {
		visit(v)
		return
	}
	for _, member := range v.ForEach {
		eachValue(member, visit)
	}
}

// spelled is the same for a value and for what a column of another type has made of it.
func spelled(v gjson.Result) string {
	if v.Type != gjson.String {
		return strconv.Quote(sinktest.ExactNumber(v.Raw))
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, v.Str); err == nil {
			return at.UTC().String()
		}
	}
	return strconv.Quote(sinktest.ExactNumber(v.Str))
}

// The fixture has the tables and rows of the first layout, and its list of erased ids.
func TestTheFirstLayoutIsReadAndWritten(t *testing.T) {
	text, err := os.ReadFile("testdata/layout-1.json")
	require.NoError(t, err)
	var tables []struct {
		Table rest.Table       `json:"table"`
		Rows  []jsontext.Value `json:"rows"`
	}
	require.NoError(t, json.Unmarshal(text, &tables))
	r := newRig(t)
	for _, table := range tables {
		var rows []string
		for _, row := range table.Rows {
			rows = append(rows, string(row))
		}
		r.create(&table.Table, rows...)
	}
	r.send(track("t2", "Paid", `{"total":2.5,"ok":false}`), identify("i2", "ann", 5, `{"plan":"free","city":"Oslo"}`), identify("i3", "ann", 20, `{"age":31}`))
	assert.Equal(t, "2.5|false|", r.values("paid", "t2", "total ok _extra"))
	assert.Equal(t, `pro|Oslo|31|{"traits":{"":1}}`, r.values("users", "ann", "plan city age _extra"))
	assert.Equal(t, []int{0, 0}, []int{r.Table("web", "tracks").Patches, r.Table("web", "paid").Patches})

	list, err := r.openList().Read(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("the list")}, list.Parts)
}
