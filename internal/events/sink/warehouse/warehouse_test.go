package warehouse

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/health"
)

// A memory is a warehouse of one schema. Its dialect is no real one's, and has small limits.
type memory struct {
	Planner
	tables map[string]*Table
	// rows has each table's values, by id and column.
	rows map[string]map[string]values
	// refuses, if set, chooses the changes that fail.
	refuses func(*Table) bool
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
	w.Findings = NewFindings("out", w.Dialect, slog.New(slog.DiscardHandler))
	return w
}

// findings has the messages in health, by their checks.
func (w *memory) findings() values {
	monitor := health.NewMonitor(func() []health.Part { return []health.Part{{Name: "ingest", Assess: w.Findings.Assess}} })
	found := values{}
	for _, f := range monitor.Report().Findings {
		found[f.Check] = f.Message
	}
	return found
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
	return len(slices.DeleteFunc(slices.Collect(maps.Keys(w.tables)), func(name string) bool { return IsFixed(name) || name == AccountsTable })), nil
}

func (w *memory) Migrate(_ context.Context, t *Table) error {
	if w.refuses != nil && w.refuses(t) {
		return &RefusedChange{errors.New("not that name")}
	}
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
	return w.Prepare(context.Background(), "web", lines)
}

// load stores lines as a sink would.
func (w *memory) load(t require.TestingT, lines ...string) {
	p, err := w.prepare(lines...)
	require.NoError(t, err)
	for _, set := range p.Sets() {
		if set.Table.IsProfile() {
			w.mergeProfiles(t, p, set)
		}
		for _, r := range set.Rows {
			r.Inserted = w.insert(t, set.Table.Name, r)
		}
	}
	w.Findings.Add(p)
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

func (w *memory) mergeProfiles(t require.TestingT, p *Plan, set *RowSet) {
	table, merge := set.Table, p.NewMerge(set)
	for _, id := range set.ProfileIDs() {
		require.NoError(t, merge.Add(id, w.storedProfile(t, table, w.rows[table.Name][id])))
	}
	for _, r := range merge.Added.Rows {
		require.True(t, w.insert(t, table.Name, r))
	}
	for id, changes := range merge.Updated {
		for name, c := range table.Columns {
			if text, changed := changes[c.Index]; text != nil {
				w.rows[table.Name][id][name] = *text
			} else if changed {
				delete(w.rows[table.Name][id], name)
			}
		}
	}
}

func (w *memory) storedProfile(t require.TestingT, table *Table, row values) *StoredProfile {
	if row == nil {
		return nil
	}
	receivedAt, err := time.Parse(time.RFC3339, row["received_at"])
	require.NoError(t, err)
	stored := &StoredProfile{receivedAt, row[TimesColumn], cmp.Or(row[ExtraColumn], "{}"), make([]int, len(table.Columns))}
	for name, text := range row {
		if !table.IsStandard(name) {
			stored.Sizes[table.Columns[name].Index] = len(text)
		}
	}
	return stored
}

// row returns a row without its id and times, and with the keys of _extra in order.
func (w *memory) row(table, id string) values {
	row := maps.Clone(w.rows[table][id])
	for _, name := range []string{"id", "received_at", loadedColumn, TimesColumn} {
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
