package bigquery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

// rowAlias stands for the table in every query. Its own name might be that of a column, and no sender's
// column begins with an underscore.
const rowAlias = "_row"

// A table is what the layout knows of one, and what else BigQuery has said of it.
type table struct {
	*warehouse.Table
	reference rest.TableReference
	location  string
	// createdAt tells the table from an earlier one of its name, and is "" while BigQuery does not have it.
	createdAt string
	// isNew says that this attempt has made it.
	isNew bool
	// partitionedBy is the column or pseudo-column, if there is one, and needsFilter says that a query must name it.
	partitionedBy string
	needsFilter   bool
	// isReady says that it takes any row of the layout: it has loaded_at, and no column that refuses NULL.
	isReady bool
}

const ingestionTime = "_PARTITIONTIME"

// readTable describes a table that is not there as one that does not exist.
func readTable(ctx context.Context, client *rest.Client, r rest.TableReference, location string) (*table, error) {
	t := &table{Table: dialect.NewTable(r.Dataset, r.Table), reference: r, location: location}
	found, err := client.Table(ctx, r)
	if rest.IsNotFound(err) {
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	t.note(found)
	t.Exists, t.IsTable, t.Numbered = true, found.Type == rest.TableType, len(found.Schema.Fields)
	for _, f := range found.Schema.Fields {
		name, typ := strings.ToLower(f.Name), typeOf(&f) // BigQuery's names ignore case.
		if name == "id" && typ.Size > 0 {
			typ.Kind = warehouse.Unknown // A sender could write an id that does not fit.
		}
		if name != loadedColumn {
			t.Add(name, typ)
		}
	}
	return t, nil
}

func (t *table) note(found *rest.Table) {
	t.createdAt, t.needsFilter = "at "+found.CreationTime, found.RequireFilter
	if found.Partitioning != nil {
		t.partitionedBy = ingestionTime
		if found.Partitioning.Field != "" {
			t.partitionedBy = quoted(found.Partitioning.Field)
		}
	}
	fields := found.Schema.Fields
	t.isReady = !slices.ContainsFunc(fields, isRequired) && slices.ContainsFunc(fields, isLoadedAt)
}

func isRequired(f rest.Field) bool { return f.Mode == "REQUIRED" }
func isLoadedAt(f rest.Field) bool { return strings.EqualFold(f.Name, loadedColumn) }

// fieldsOver returns a schema that has the stored fields and all that the table is planned to have. It reports
// whether that is another, and gives errOutdated if the two disagree on a type.
func (t *table) fieldsOver(stored []rest.Field) (fields []rest.Field, changed bool, err error) {
	fields = slices.Clone(stored)
	present := map[string]bool{}
	for i := range fields {
		name := strings.ToLower(fields[i].Name)
		present[name] = true
		if c := t.Columns[name]; c != nil && c.Type != typeOf(&fields[i]) {
			return nil, false, errOutdated
		}
		if isRequired(fields[i]) {
			fields[i].Mode, changed = "NULLABLE", true
		}
	}
	var missing []*warehouse.Column
	for name, c := range t.Columns {
		if !present[name] {
			missing = append(missing, c)
		}
	}
	slices.SortFunc(missing, func(a, b *warehouse.Column) int { return a.Index - b.Index })
	if !present[loadedColumn] {
		missing = slices.Insert(missing, 0, &warehouse.Column{Name: loadedColumn, Type: timeType})
	}
	for _, c := range missing {
		fields = append(fields, rest.Field{Name: c.Name, Type: c.Type.Name, Mode: "NULLABLE"})
	}
	return fields, changed || len(missing) > 0, nil
}

// definition is that of a new table. Dashboards for Segment's tables go by the day of loading.
func (t *table) definition() *rest.Table {
	fields, _, _ := t.fieldsOver(nil)
	order := "received_at"
	if t.IsProfile() {
		order = "id"
	}
	return &rest.Table{
		Reference: t.reference, Schema: rest.Schema{Fields: fields},
		Partitioning: &rest.Partitioning{Type: "DAY"}, Clustering: &rest.Clustering{Fields: []string{order}},
	}
}

// latestSQL ends a query so that it keeps the last row to be loaded for each id.
const latestSQL = "QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY " + loadedColumn + " DESC) = 1"

// viewSQL has each event of the last 60 days once, as Segment's views do, or every profile.
func (t *table) viewSQL() string {
	condition := "TRUE"
	if t.partitionedBy == ingestionTime && !t.IsProfile() {
		condition = ingestionTime + " >= TIMESTAMP_SUB(TIMESTAMP_TRUNC(CURRENT_TIMESTAMP(), DAY), INTERVAL 60 DAY)"
	}
	return "SELECT * FROM " + t.where(condition) + "\n" + latestSQL
}

// where follows FROM, and chooses the table's rows that meet a condition.
func (t *table) where(condition string) string {
	if t.needsFilter && t.partitionedBy != "" {
		condition = fmt.Sprintf("(%[1]s IS NULL OR %[1]s >= '0001-01-01') AND (%s)", t.partitionedBy, condition)
	}
	return fmt.Sprintf("%s AS %s WHERE %s", quoted(t.reference.Project, t.Schema, t.Name), rowAlias, condition)
}

func (t *table) query(sql string, parameters map[string]any) rest.Query {
	return rest.Query{SQL: sql, Parameters: parameters, Location: t.location}
}

const nullText = "CAST(NULL AS STRING)"

// textSQL is the expression for a column as text, with NULL for none.
func (t *table) textSQL(name string) string {
	switch c := t.Columns[name]; {
	case c == nil || c.Type.Kind == warehouse.Unknown:
		return nullText
	case c.Type.Kind == warehouse.Text:
		return fmt.Sprintf("NULLIF(%s, '')", quoted(name))
	}
	return fmt.Sprintf("CAST(%s AS STRING)", quoted(name))
}

// timeSQL is the expression for a time, which an inherited table may lack, or have without a zone.
func (t *table) timeSQL(name string) string {
	switch c := t.Columns[name]; {
	case c == nil || c.Type.Kind != warehouse.Time:
		return "CAST(NULL AS TIMESTAMP)"
	case c.Type != timeType:
		return fmt.Sprintf("TIMESTAMP(%s)", quoted(name))
	}
	return quoted(name)
}

func (t *table) timestampSQL() string {
	return fmt.Sprintf("COALESCE(%s, %s)", t.timeSQL("timestamp"), t.timeSQL("received_at"))
}

// idSQL is the expression for one of a row's ids, by its key in the event, and nullText if it has none.
// An id that does not fit an inherited column, or that a profile's key is the hash of, is in _extra.
func (t *table) idSQL(key string) string {
	hasExtra := t.Columns[warehouse.ExtraColumn] != nil
	inExtra := fmt.Sprintf(`IF(STARTS_WITH(JSON_QUERY(_extra, '$.%[1]s'), '"'), NULLIF(JSON_VALUE(_extra, '$.%[1]s'), ''), NULL)`, key)
	column := t.ColumnOf(key)
	switch isKey := key == t.ProfileKey(); {
	case isKey && hasExtra:
		return fmt.Sprintf("IF(STARTS_WITH(id, '%s'), COALESCE(%s, id), id)", warehouse.HashedIDPrefix, inExtra)
	case isKey:
		return "id"
	case column == "":
		return nullText
	case hasExtra && (t.Columns[column] == nil || t.Columns[column].Type != textType): // A query is billed for each column that it names.
		return fmt.Sprintf("COALESCE(%s, %s)", t.textSQL(column), inExtra)
	}
	return t.textSQL(column)
}

// confirm gives errOutdated if somebody has dropped one of the table's columns, or changed its type.
func (t *table) confirm(ctx context.Context, client *rest.Client) error {
	found, err := client.Table(ctx, t.reference)
	if err != nil {
		return err
	}
	if _, changed, err := t.fieldsOver(found.Schema.Fields); changed || err != nil {
		return errOutdated
	}
	return nil
}
