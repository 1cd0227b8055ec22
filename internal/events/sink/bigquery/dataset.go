package bigquery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"hotpath/internal/events/people/views"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

// A dataset is the warehouse.Catalog of one source, for one plan of a batch. BigQuery allows a table five
// changes in ten seconds, so Migrate only notes them, and apply makes all of a table's at once.
type dataset struct {
	sink           *Sink
	name, location string
	// types has that of each table and view, and of each table that is to be made.
	types  map[string]string
	tables map[string]*table
	// changed has the tables that apply must look at.
	changed map[string]bool

	// mu guards tables while they are read, and refusals.
	mu       sync.Mutex
	refusals map[string]*refusal
}

// A refusal is BigQuery's of a table's changes. After one the table does without columns for senders' names,
// and after two without any change.
type refusal struct {
	err   error
	times int
}

// openDataset makes the dataset if there is none. It gets all the fixed tables, so that the views of people
// need not be made again for a type of event that comes later.
func (s *Sink) openDataset(ctx context.Context, name string, refusals map[string]*refusal) (*dataset, error) {
	found, err := s.client.EnsureDataset(ctx, name, rest.Dataset{Location: s.config.Location})
	if err != nil {
		return nil, err
	}
	d := &dataset{sink: s, name: name, location: found.Location, tables: map[string]*table{}, changed: map[string]bool{}, refusals: refusals}
	if d.types, err = s.client.Tables(ctx, name); err != nil {
		return nil, err
	}
	for _, fixed := range warehouse.FixedTables {
		if d.types[fixed] != "" {
			continue
		}
		t := d.absent(fixed)
		t.NeedAlways()
		if err := d.Migrate(ctx, t.Table); err != nil {
			return nil, fmt.Errorf("cannot make %s: %w", quoted(fixed), err)
		}
	}
	return d, nil
}

func (d *dataset) absent(name string) *table {
	d.tables[name] = &table{Table: dialect.NewTable(d.name, name), reference: d.sink.client.Reference(d.name, name), location: d.location}
	return d.tables[name]
}

// Describe implements warehouse.Catalog.
func (d *dataset) Describe(ctx context.Context, _ string, names ...string) (map[string]*warehouse.Table, error) {
	var unread []string
	for _, name := range names {
		switch {
		case d.tables[name] != nil:
		case d.types[name] == "":
			d.absent(name)
		default:
			unread = append(unread, name)
		}
	}
	err := forEach(ctx, maxCalls, unread, func(ctx context.Context, name string) error {
		t, err := readTable(ctx, d.sink.client, d.sink.client.Reference(d.name, name), d.location)
		if err != nil {
			return err
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.tables[name] = t
		d.changed[name] = t.Exists && t.CheckShape() == nil && (!t.isReady || d.types[name+viewSuffix] != rest.ViewType)
		return nil
	})
	if err != nil {
		return nil, err
	}
	described := map[string]*warehouse.Table{}
	for _, name := range names {
		described[name] = d.tables[name].Table
	}
	return described, nil
}

// CountEventTables implements warehouse.Catalog.
func (d *dataset) CountEventTables(context.Context, string) (count int, _ error) {
	for name, typ := range d.types {
		if typ == rest.TableType && !warehouse.IsFixed(name) && name != warehouse.AccountsTable {
			count++
		}
	}
	return count, nil
}

// Migrate implements warehouse.Catalog.
func (d *dataset) Migrate(_ context.Context, t *warehouse.Table) error {
	isSenders := func(c *warehouse.Column) bool { return !t.IsStandard(c.Name) }
	if r := d.refusals[t.Name]; r != nil && (r.times > 1 || slices.ContainsFunc(t.Missing, isSenders)) {
		return &warehouse.RefusedChange{Err: r.err}
	}
	viewed, isLikeView := strings.CutSuffix(t.Name, viewSuffix)
	if isLikeView && !t.Exists && (d.types[viewed] == rest.TableType || d.tables[viewed] != nil) {
		return &warehouse.RefusedChange{Err: errors.New("its name is kept for a view")}
	}
	for _, key := range []string{"userId", "anonymousId", "previousId", "groupId"} { // Then an erasure need not look in _extra.
		if name := t.ColumnOf(key); name != "" {
			t.Need(warehouse.Column{Name: name}, 0)
		}
	}
	if t.HoldsEvents() { // A view cannot name a column before it is there.
		for _, name := range views.ContextColumns {
			t.Need(warehouse.Column{Name: name, Type: textType, Reserved: true}, 0)
		}
		t.Need(warehouse.Column{Name: botColumn, Type: boolType, Reserved: true}, 0)
	}
	t.Exists, t.IsTable, t.Missing = true, true, nil
	d.tables[t.Name].Table, d.types[t.Name], d.changed[t.Name] = t, rest.TableType, true
	return nil
}

// apply makes the changes that have been noted. It gives errOutdated if the rows must be planned again.
func (d *dataset) apply(ctx context.Context) error {
	maps.DeleteFunc(d.changed, func(_ string, changed bool) bool { return !changed })
	var outdated error
	err := forEach(ctx, maxCalls, slices.Sorted(maps.Keys(d.changed)), func(ctx context.Context, name string) error {
		err := d.applyTo(ctx, d.tables[name])
		isRefusal := rest.HasStatus(err, http.StatusBadRequest)
		if !isRefusal && !errors.Is(err, errOutdated) {
			return err
		}
		// The other tables go on, so that any number of refusals take one more plan.
		d.mu.Lock()
		defer d.mu.Unlock()
		outdated = fmt.Errorf("%w, such as %s", errOutdated, quoted(name))
		if isRefusal {
			outdated = fmt.Errorf("%w: %w", outdated, err)
			if d.refusals[name] == nil {
				d.refusals[name] = new(refusal)
			}
			d.refusals[name].err = err
			d.refusals[name].times++
		}
		return nil
	})
	clear(d.changed)
	if err != nil {
		return err
	}
	return outdated
}

func (d *dataset) applyTo(ctx context.Context, t *table) error {
	if t.createdAt == "" {
		made, err := d.sink.client.CreateTable(ctx, t.definition())
		if err == nil {
			t.note(made)
			t.isNew = true
			d.countColumns(t, made.Schema.Fields)
			return d.keepView(ctx, t, false)
		}
		if !rest.HasStatus(err, http.StatusConflict) { // Another node has been first.
			return err
		}
	}
	widened, err := d.widen(ctx, t)
	if err != nil {
		return err
	}
	return d.keepView(ctx, t, widened)
}

// widen changes the schema on condition that nobody else has, or a column that another node has just added
// would be missing from it. A load counts as a change too.
func (d *dataset) widen(ctx context.Context, t *table) (widened bool, err error) {
	const maxTries = 5
	for range maxTries {
		found, err := d.sink.client.Table(ctx, t.reference)
		if rest.IsNotFound(err) || err == nil && found.Type != rest.TableType {
			break
		}
		if err != nil {
			return false, err
		}
		t.note(found)
		fields, changed, err := t.fieldsOver(found.Schema.Fields)
		if !changed || err != nil {
			return false, err
		}
		err = d.sink.client.PatchTable(ctx, found, rest.Table{Schema: rest.Schema{Fields: fields}})
		if err == nil {
			d.countColumns(t, fields[len(found.Schema.Fields):])
		}
		if !rest.HasStatus(err, http.StatusPreconditionFailed) {
			return true, err
		}
	}
	return false, errOutdated
}

func (d *dataset) countColumns(t *table, added []rest.Field) {
	for _, f := range added {
		if !t.IsStandard(f.Name) && !isLoadedAt(f) {
			d.sink.columnsAdded.Inc()
		}
	}
}

// keepView makes a table's view. One that is there keeps its query, which may be Segment's or the user's, but
// is saved again for new columns: tools list a view's columns as they were when it was last saved.
func (d *dataset) keepView(ctx context.Context, t *table, widened bool) (err error) {
	client, name := d.sink.client, t.Name+viewSuffix
	reference := client.Reference(d.name, name)
	switch typ := d.types[name]; {
	case typ == "":
		_, err = client.CreateTable(ctx, &rest.Table{Reference: reference, View: &rest.View{Query: t.viewSQL()}})
	case typ != rest.ViewType:
		d.sink.planner.Findings.NoteUnusable(dialect.NewTable(d.name, name), fmt.Errorf("it is a table, so %s has no view", t))
	case widened:
		var view *rest.Table
		if view, err = client.Table(ctx, reference); err == nil {
			err = client.PatchTable(ctx, view, rest.Table{View: view.View})
		}
	}
	switch {
	case rest.HasStatus(err, http.StatusConflict, http.StatusPreconditionFailed, http.StatusNotFound): // Somebody else is at it.
	case rest.HasStatus(err, http.StatusBadRequest), rest.HasReason(err, rest.AccessDenied): // The events need not wait for a view.
		d.sink.planner.Findings.NoteUnusable(dialect.NewTable(d.name, name), err)
	default:
		return err
	}
	return nil
}
