package warehouse

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// A memory is a warehouse of one schema. Its dialect is no real one's, and has small limits.
type memory struct {
	Planner
	tables map[string]*Table
	// rows has each table's values, by id and column.
	rows   map[string]map[string]values
	warned []string
}

type values = map[string]string

func newMemory() *memory {
	w := &memory{tables: map[string]*Table{}, rows: map[string]map[string]values{}}
	w.Planner = Planner{Catalog: w, MaxColumns: 100, MaxTables: 100, Dialect: &Dialect{
		MaxNameSize: 24, MaxIDSize: 10, MaxNumbered: 200, MaxRowSize: 1000,
		SizeInRow: func(_ Kind, text string) int { return len(text) },
		Reserved:  []string{"rowid"},
		Types: map[Kind]Type{
			Boolean: {Name: "BOOL", Kind: Boolean}, Decimal: {Name: "NUMBER", Kind: Decimal},
			Time: {Name: "TIME", Kind: Time, Scale: 6}, Text: {Name: "STRING", Kind: Text}, JSON: {Name: "JSON", Kind: JSON},
		},
		Quote:     func(parts ...string) string { return strings.Join(parts, ".") },
		AppendRow: appendAsJSON,
	}}
	w.Warn = func(_, name string, _ ...any) { w.warned = append(w.warned, name) }
	return w
}

func appendAsJSON(b []byte, cells []*Cell) []byte {
	row := values{}
	for _, c := range cells {
		if c == nil {
			continue
		}
		if c.Plain && strings.ContainsAny(c.Text, "\\\t\r\n") {
			panic("a cell is not plain: " + c.Text)
		}
		row[c.Column.Name] = c.Text
	}
	encoded, _ := json.Marshal(row)
	return append(b, encoded...)
}

func (w *memory) Describe(_ context.Context, schema string, names ...string) (map[string]*Table, error) {
	tables := map[string]*Table{}
	for _, name := range names {
		if tables[name] = w.tables[name]; tables[name] == nil {
			tables[name] = w.Dialect.NewTable(schema, name)
		}
	}
	return tables, nil
}

func (w *memory) CountEventTables(context.Context, string) (int, error) {
	return len(slices.DeleteFunc(slices.Collect(maps.Keys(w.tables)), IsFixed)), nil
}

func (w *memory) Migrate(_ context.Context, t *Table) error {
	t.Exists, t.IsTable, t.Missing = true, true, nil
	w.tables[t.Name] = t
	return nil
}

// inherit makes a table with an id, a received_at and these columns.
func (w *memory) inherit(name string, columns map[string]Type) *Table {
	t := w.Dialect.NewTable("web", name)
	all := map[string]Type{"id": {Kind: Text}, "received_at": {Kind: Time, Scale: 6}}
	maps.Copy(all, columns)
	for column, typ := range all {
		t.Add(column, typ)
	}
	t.Exists, t.IsTable = true, true
	w.tables[name] = t
	return t
}

func (w *memory) prepare(lines ...string) (*Plan, error) {
	return w.Prepare(context.Background(), "web", lines, KnownTables{})
}

// load stores lines as a sink would.
func (w *memory) load(t require.TestingT, lines ...string) {
	p, err := w.prepare(lines...)
	require.NoError(t, err)
	inserted := map[*Row]bool{}
	for _, set := range p.Sets() {
		if set.Table.Name == UsersTable {
			w.mergeUsers(t, p, set.Table, inserted)
		}
		for _, r := range set.Rows {
			inserted[r] = w.insert(t, set.Table.Name, r)
		}
	}
}

func (w *memory) insert(t require.TestingT, table string, r *Row) (isNew bool) {
	if w.rows[table] == nil {
		w.rows[table] = map[string]values{}
	}
	if w.rows[table][r.ID] != nil {
		return false
	}
	var row values
	require.NoError(t, json.Unmarshal(r.Text, &row))
	w.rows[table][r.ID] = row
	return true
}

func (w *memory) mergeUsers(t require.TestingT, p *Plan, users *Table, inserted map[*Row]bool) {
	stored := map[string]*User{}
	for id, row := range w.rows[UsersTable] {
		receivedAt, err := time.Parse(time.RFC3339, row["received_at"])
		require.NoError(t, err)
		stored[id], err = StoredUser(users, receivedAt, row[timesColumn], row[ExtraColumn])
		require.NoError(t, err)
		for name, text := range row {
			if !users.IsStandard(name) {
				stored[id].NoteStored(users.Columns[name], len(text))
			}
		}
	}
	merge := p.MergeUsers(p.UserIDs(), stored, inserted)
	for _, r := range merge.Added.Rows {
		require.True(t, w.insert(t, UsersTable, r))
	}
	for id, changes := range merge.Updated {
		for name, c := range users.Columns {
			if text, changed := changes[c.Index]; text != nil {
				w.rows[UsersTable][id][name] = *text
			} else if changed {
				delete(w.rows[UsersTable][id], name)
			}
		}
	}
}

// row returns a row without its id and times, and with the keys of _extra in order.
func (w *memory) row(table, id string) values {
	row := maps.Clone(w.rows[table][id])
	for _, name := range []string{"id", "received_at", loadedColumn, timesColumn} {
		delete(row, name)
	}
	if text, ok := row[ExtraColumn]; ok {
		var object any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&object) == nil {
			sorted, _ := json.Marshal(object)
			row[ExtraColumn] = string(sorted)
		}
	}
	return row
}

func line(eventType, id, members string) string {
	return fmt.Sprintf(`{"type":%q,"messageId":%q,"sourceName":"web",%s}`, eventType, id, members)
}

func track(id, name, properties string) string {
	return line("track", id, fmt.Sprintf(`"event":%q,"properties":%s`, name, properties))
}

// identifyAt is an identify of the user "u", at some second of one minute.
func identifyAt(id string, second int, traits string) string {
	const format = `"userId":"u","timestamp":"2026-01-01T00:00:%02d.000Z","receivedAt":"2026-01-01T00:01:00.000Z","traits":%s`
	return line("identify", id, fmt.Sprintf(format, second, traits))
}
