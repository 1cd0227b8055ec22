package bigquery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

const (
	// maxMerged is how much compressed profiles may take before they are loaded. A small event can change a large one.
	maxMerged = 16 << 20
	// maxOvertaken is generous, since each time another node has got its own through.
	maxOvertaken = 20
)

var (
	errOvertaken = errors.New("other nodes keep changing the profiles")
	errEnough    = errors.New("enough is merged for one load")
)

// A merger brings users or accounts up to date. As with Segment, a profile that changes gets a new row,
// which has all its traits, and the view shows the last.
//
// Two nodes that both read a profile and add a row would lose one's traits. So the id of the job comes from
// the table's latest loaded_at as it was before the reading. Only one job can have that id, and whoever
// finds it taken reads again.
type merger struct {
	writer   *writer
	table    *table
	plan     *warehouse.Plan
	set      *warehouse.RowSet
	refusals int
}

func (w *writer) mergeProfiles(ctx context.Context, p *warehouse.Plan) error {
	if err := w.dataset.apply(ctx); err != nil {
		return err
	}
	for _, set := range p.Sets() {
		for _, r := range set.Rows {
			r.Inserted = true // Repeats come in their first order, and so end at the same traits.
		}
		if !set.Table.IsProfile() {
			continue
		}
		m := &merger{writer: w, table: w.dataset.tables[set.Table.Name], plan: p, set: set}
		if err := m.merge(ctx, set.ProfileIDs()); err != nil {
			return fmt.Errorf("cannot load %s: %w", quoted(set.Table.Name), err)
		}
	}
	return nil
}

// merge passes over a profile that BigQuery refuses. Its traits are in the table of the events.
func (m *merger) merge(ctx context.Context, ids []string) error {
	for overtaken := 0; len(ids) > 0; {
		left, err := m.mergeSome(ctx, ids)
		switch {
		case err == nil:
			ids = left
		case errors.Is(err, errOvertaken) && overtaken < maxOvertaken:
			overtaken++
		case isRefusedRow(err):
			return m.mergeRefused(ctx, ids, err)
		default:
			return err
		}
	}
	return nil
}

func (m *merger) mergeRefused(ctx context.Context, ids []string, refusal error) error {
	if err := m.table.confirm(ctx, m.writer.client); err != nil {
		return err
	}
	if m.refusals++; len(ids) > 1 && m.refusals <= maxRefusals {
		return inHalves(ids, func(half []string) error { return m.merge(ctx, half) })
	}
	m.writer.planner.Findings.NoteUnusable(m.table.Table, refusal)
	return nil
}

// mergeSome runs at most one load, and returns the ids that it has left for the next.
func (m *merger) mergeSome(ctx context.Context, ids []string) (left []string, err error) {
	version, err := m.version(ctx)
	if err != nil {
		return nil, err
	}
	// The new rows must be the latest, whatever this node's clock says.
	merged := &mergedRows{merger: m, rows: new(store).newPile(), done: map[string]bool{}}
	merged.stamp = stampAt(time.UnixMilli(max(time.Now().UnixMilli(), version+1)))
	if err := merged.fill(ctx, ids); err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	left = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return merged.done[id] })
	if merged.rows.lines == 0 {
		return left, nil
	}
	err = m.writer.client.Load(ctx, &rest.Load{
		Key:   keyOf(m.table.Schema, m.table.Name, m.table.createdAt, version),
		Table: m.table.reference, Location: m.table.location, Size: merged.rows.size, Admit: m.writer.admit,
		Write: func(to io.Writer) error { return merged.rows.writeTo(to, nil, nil) },
		Rival: func(ctx context.Context) error {
			// The version is still the same if that job's rows have been erased since.
			if now, err := m.version(ctx); err != nil || now == version {
				return err
			}
			return errOvertaken
		},
	})
	if err == nil {
		m.writer.extra.CountExtra(merged.extras)
	}
	return left, err
}

// version is the latest loaded_at, in Unix milliseconds.
func (m *merger) version(ctx context.Context) (int64, error) {
	sql := fmt.Sprintf("SELECT COALESCE(UNIX_MILLIS(MAX(%s)), 0) FROM %s", loadedColumn, m.table.where("TRUE"))
	row, err := m.writer.client.QueryRow(ctx, m.table.query(sql, nil))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(row[0], 10, 64)
}

// mergedRows are those for one load.
type mergedRows struct {
	*merger
	stamp  []byte
	rows   *pile
	done   map[string]bool
	extras int
}

func (m *mergedRows) fill(ctx context.Context, ids []string) error {
	sql := fmt.Sprintf("SELECT TO_JSON_STRING(%s) FROM %s %s", rowAlias, m.table.where("id IN UNNEST(@ids)"), latestSQL)
	err := m.writer.client.Query(ctx, m.table.query(sql, map[string]any{"ids": ids}), func(r rest.Row) error {
		stored := valuesOf(r[0])
		return m.add(stored["id"].Str, stored)
	})
	for _, id := range ids {
		if err == nil && !m.done[id] {
			err = m.add(id, nil)
		}
	}
	return err
}

// add merges one profile, whose stored values are nil if it is new.
func (m *mergedRows) add(id string, stored values) error {
	if m.rows.store.packed > maxMerged {
		return errEnough
	}
	merge := m.plan.NewMerge(m.set)
	if err := merge.Add(id, stored.profile(m.set.Table)); err != nil {
		return err
	}
	m.done[id] = true
	if stored == nil {
		m.rows.add(m.stamp, merge.Added.Rows[0].Text[1:])
	} else if row := stored.with(m.set.Table, merge.Updated[id]); row != nil {
		m.rows.add(m.stamp, row[1:])
	} else {
		return nil
	}
	m.extras += merge.Extras
	return nil
}

// values are a row's by their columns, without NULLs and loaded_at.
type values map[string]gjson.Result

// valuesOf reads what TO_JSON_STRING has made of a row.
func valuesOf(row string) values {
	v := values{}
	for name, value := range gjson.Parse(row).ForEach {
		if value.Type != gjson.Null {
			v[strings.ToLower(name.Str)] = value
		}
	}
	delete(v, loadedColumn)
	return v
}

// object writes them as JSON.
func (v values) object() []byte {
	b, separator := []byte(nil), byte('{')
	for _, name := range slices.Sorted(maps.Keys(v)) {
		b = append(append(appendString(append(b, separator), name), ':'), v[name].Raw...)
		separator = ','
	}
	return append(b, '}')
}

func (v values) profile(t *warehouse.Table) *warehouse.StoredProfile {
	if v == nil {
		return nil
	}
	object := func(column string) string {
		switch text := v[column].Str; {
		case text == "":
			return "{}"
		case !gjson.Valid(text): // Somebody has edited it.
			return ""
		default:
			return text
		}
	}
	p := &warehouse.StoredProfile{
		ReceivedAt: parseTime(v["received_at"].Str), Times: object(warehouse.TimesColumn), Extra: object(warehouse.ExtraColumn),
		Sizes: make([]int, len(t.Columns)),
	}
	for name, value := range v {
		if c := t.Columns[name]; c != nil && !t.IsStandard(name) {
			p.Sizes[c.Index] = dialect.SizeInRow(c.Type.Kind, value.String())
		}
	}
	return p
}

// with returns the row that a merge's changes make of them, or nil if that says nothing new.
func (v values) with(t *warehouse.Table, changes map[int]*string) []byte {
	isNew := false
	for name, c := range t.Columns {
		text, isChanged := changes[c.Index]
		old, had := v[name]
		switch {
		case !isChanged:
		case text == nil:
			isNew = isNew || had
			delete(v, name)
		default:
			isNew = isNew || name != "uuid_ts" && (!had || !isSame(c.Type, old, *text))
			v[name] = gjson.Result{Raw: string(appendValue(nil, &warehouse.Cell{Column: c, Text: *text}))}
		}
	}
	if !isNew {
		return nil
	}
	return v.object()
}

// isSame may miss that two spellings are one value, which only costs a row.
func isSame(t warehouse.Type, stored gjson.Result, text string) bool {
	switch t.Kind {
	case warehouse.Time:
		return parseTime(stored.Str).Equal(parseTime(text))
	case warehouse.Float:
		return stored.Type == gjson.Number && stored.Num == gjson.Parse(text).Num
	case warehouse.JSON:
		a, b, ordered := jsontext.Value(stored.Str), jsontext.Value(text), jsontext.ReorderRawObjects(true)
		return a.Format(ordered) == nil && b.Format(ordered) == nil && slices.Equal(a, b)
	}
	return stored.String() == text
}
