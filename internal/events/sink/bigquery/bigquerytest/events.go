package bigquerytest

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/warehouse"
	"hotpath/internal/testbed"
)

// EventOf puts an event of the source "web" together again from its row, as JSON.
func EventOf(t testbed.T, table, row string) string {
	t.Helper()
	var values map[string]jsontext.Value
	testbed.Must(t, json.Unmarshal([]byte(row), &values))
	delete(values, "loaded_at")
	if extra := gjson.Get(row, warehouse.ExtraColumn).Str; extra != "" {
		values[warehouse.ExtraColumn] = jsontext.Value(extra)
	}
	object, err := json.Marshal(values)
	testbed.Must(t, err)
	line, err := new(warehouse.Dialect).NewTable("web", table).EventOf("web", string(object))
	testbed.Must(t, err)
	return string(line)
}
