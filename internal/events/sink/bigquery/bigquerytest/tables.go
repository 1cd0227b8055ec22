package bigquerytest

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/bigquery/rest"
)

type dataset struct {
	rest.Dataset
	tables map[string]*Table
}

// A Table is one that the server has.
type Table struct {
	rest.Table
	// Rows are as they were loaded, and Count is their number even if they are forgotten.
	Rows  []string
	Count int
	// Patches counts the changes to its definition.
	Patches int
}

// Table returns a copy of one, or nil.
func (s *Server) Table(datasetName, name string) *Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, refusal := s.find(datasetName, name)
	if refusal != nil {
		return nil
	}
	return new(*t)
}

// Tables names a dataset's tables and views, in order.
func (s *Server) Tables(datasetName string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.datasets[datasetName] == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.datasets[datasetName].tables))
}

// Edit changes a table as somebody else might.
func (s *Server) Edit(datasetName, name string, edit func(*Table)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.datasets[datasetName].tables[name]
	t.Schema.Fields = slices.Clone(t.Schema.Fields)
	edit(t)
	t.Etag = s.tick()
}

func (s *Server) tick() string {
	s.clock++
	return strconv.Itoa(s.clock)
}

func (s *Server) find(datasetName, name string) (*Table, *rest.Error) {
	if d := s.datasets[datasetName]; d != nil && d.tables[name] != nil {
		return d.tables[name], nil
	}
	return nil, notFound("Table " + datasetName + "." + name)
}

var (
	datasetName = regexp.MustCompile(`^\w+$`)
	tableName   = regexp.MustCompile(`^[\pL\pM\pN_]{1,1000}$`)
	columnName  = regexp.MustCompile(`^[\pL\pM\pN_]{1,300}$`)
	ownColumn   = regexp.MustCompile(`(?i)^(_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER)`)
)

func (s *Server) createDataset(r *http.Request) (any, *rest.Error) {
	d := &dataset{tables: map[string]*Table{}}
	err := json.UnmarshalRead(r.Body, &d.Dataset)
	switch name := d.Reference.Dataset; {
	case err != nil || !datasetName.MatchString(name):
		return nil, invalid("Invalid dataset ID %q", name)
	case s.datasets[name] != nil:
		return nil, duplicate("Dataset " + name)
	}
	for _, group := range []string{"projectWriters", "projectOwners", "projectReaders"} {
		d.Access = append(d.Access, jsontext.Value(fmt.Sprintf(`{"specialGroup":%q}`, group)))
	}
	s.datasets[d.Reference.Dataset] = d
	return d.Dataset, nil
}

func (s *Server) listDatasets(*http.Request) (any, *rest.Error) {
	var listed []rest.Dataset
	for _, d := range s.datasets {
		listed = append(listed, d.Dataset)
	}
	return object{"datasets": listed}, nil
}

func (s *Server) getDataset(r *http.Request) (any, *rest.Error) {
	if d := s.datasets[r.PathValue("dataset")]; d != nil {
		return d.Dataset, nil
	}
	return nil, notFound("Dataset " + r.PathValue("dataset"))
}

func (s *Server) patchDataset(r *http.Request) (any, *rest.Error) {
	var change rest.Dataset
	d := s.datasets[r.PathValue("dataset")]
	if err := json.UnmarshalRead(r.Body, &change); err != nil || d == nil {
		return nil, invalid("no such change")
	}
	d.Access = change.Access
	return d.Dataset, nil
}

// pageOf cuts short pages, so that a client must follow them.
func pageOf[T any](r *http.Request, all []T, size int) (page []T, next string) {
	from, _ := strconv.Atoi(r.FormValue("pageToken"))
	if from+size < len(all) {
		return all[from : from+size], strconv.Itoa(from + size)
	}
	return all[min(from, len(all)):], ""
}

func (s *Server) listTables(r *http.Request) (any, *rest.Error) {
	d := s.datasets[r.PathValue("dataset")]
	if d == nil {
		return nil, notFound("Dataset " + r.PathValue("dataset"))
	}
	names, next := pageOf(r, slices.Sorted(maps.Keys(d.tables)), 200)
	var listed []rest.Table
	for _, name := range names {
		listed = append(listed, rest.Table{Reference: d.tables[name].Reference, Type: d.tables[name].Type})
	}
	return object{"tables": listed, "nextPageToken": next}, nil
}

func (s *Server) createTable(r *http.Request) (any, *rest.Error) {
	t := new(Table)
	if err := json.UnmarshalRead(r.Body, &t.Table); err != nil {
		return nil, invalid("%v", err)
	}
	refusal := s.add(t)
	return t.Table, refusal
}

func (s *Server) add(t *Table) *rest.Error {
	d, name := s.datasets[t.Reference.Dataset], t.Reference.Table
	switch {
	case d == nil:
		return notFound("Dataset " + t.Reference.Dataset)
	case !tableName.MatchString(name) || name == s.faults.Name:
		return invalid("Invalid table ID %q", name)
	case d.tables[name] != nil:
		return duplicate("Table " + name)
	}
	if refusal := s.checkFields(t.Schema.Fields); refusal != nil {
		return refusal
	}
	t.Type, t.CreationTime, t.Etag = rest.TableType, s.tick(), s.tick()
	if t.View != nil {
		t.Type = rest.ViewType
	}
	d.tables[name] = t
	return nil
}

func (s *Server) checkFields(fields []rest.Field) *rest.Error {
	seen := map[string]bool{}
	for _, f := range fields {
		if !columnName.MatchString(f.Name) || ownColumn.MatchString(f.Name) || f.Name == s.faults.Name || seen[strings.ToLower(f.Name)] {
			return invalid("Invalid field name %q", f.Name)
		}
		seen[strings.ToLower(f.Name)] = true
	}
	return nil
}

func (s *Server) getTable(r *http.Request) (any, *rest.Error) {
	t, refusal := s.find(r.PathValue("dataset"), r.PathValue("table"))
	if refusal != nil {
		return nil, refusal
	}
	return t.Table, nil
}

// patchTable lets a schema gain columns that take NULL, and nothing else.
func (s *Server) patchTable(r *http.Request) (any, *rest.Error) {
	t, refusal := s.find(r.PathValue("dataset"), r.PathValue("table"))
	if refusal != nil {
		return nil, refusal
	}
	if etag := r.Header.Get("If-Match"); etag != "" && etag != t.Etag {
		return nil, &rest.Error{Status: http.StatusPreconditionFailed, Reason: "conditionNotMet"}
	}
	var change rest.Table
	if err := json.UnmarshalRead(r.Body, &change); err != nil {
		return nil, invalid("%v", err)
	}
	if change.View != nil {
		t.View = change.View
	} else {
		for i, old := range t.Schema.Fields {
			if i >= len(change.Schema.Fields) || change.Schema.Fields[i].Name != old.Name || change.Schema.Fields[i].Type != old.Type {
				return nil, invalid("Provided Schema does not match Table. Field %s is missing in new schema", old.Name)
			}
		}
		if refusal := s.checkFields(change.Schema.Fields); refusal != nil {
			return nil, refusal
		}
		t.Schema = change.Schema
	}
	t.Patches++
	t.Etag = s.tick()
	return t.Table, nil
}

func (*Server) testPermissions(r *http.Request) (any, *rest.Error) {
	var asked object
	if err := json.UnmarshalRead(r.Body, &asked); err != nil || !strings.HasSuffix(r.URL.Path, ":testIamPermissions") {
		return nil, notFound(r.URL.Path)
	}
	return asked, nil
}

// listRows gives them last first, since BigQuery promises no order.
func (s *Server) listRows(r *http.Request) (any, *rest.Error) {
	t, refusal := s.find(r.PathValue("dataset"), r.PathValue("table"))
	if refusal != nil {
		return nil, refusal
	}
	var all [][]string
	for _, row := range slices.Backward(t.Rows) {
		var values []string
		for _, f := range t.Schema.Fields {
			if only := r.FormValue("selectedFields"); only == "" || only == f.Name {
				values = append(values, gjson.Get(row, f.Name).String())
			}
		}
		all = append(all, values)
	}
	page, next := pageOf(r, all, 1)
	return object{"rows": asRows(page), "pageToken": next}, nil
}

func asRows(all [][]string) (rows []object) {
	for _, values := range all {
		var cells []object
		for _, value := range values {
			cells = append(cells, object{"v": value})
		}
		rows = append(rows, object{"f": cells})
	}
	return rows
}
