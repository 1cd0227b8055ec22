package rest

import (
	"context"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"
)

// A Dataset holds tables, in one location.
type Dataset struct {
	Reference   DatasetReference `json:"datasetReference,omitzero"`
	Location    string           `json:"location,omitzero"`
	Description string           `json:"description,omitzero"`
	// Access has an object for each grant.
	Access []jsontext.Value `json:"access,omitzero"`
	Etag   string           `json:"etag,omitzero"`
}

// A DatasetReference names a dataset.
type DatasetReference struct {
	Project string `json:"projectId"`
	Dataset string `json:"datasetId"`
}

// A Table is a table or a view.
type Table struct {
	Reference TableReference `json:"tableReference,omitzero"`
	// Type is [TableType] for an ordinary table.
	Type          string        `json:"type,omitzero"`
	Schema        Schema        `json:"schema,omitzero"`
	Partitioning  *Partitioning `json:"timePartitioning,omitzero"`
	RequireFilter bool          `json:"requirePartitionFilter,omitzero"`
	Clustering    *Clustering   `json:"clustering,omitzero"`
	View          *View         `json:"view,omitzero"`
	CreationTime  string        `json:"creationTime,omitzero"`
	Etag          string        `json:"etag,omitzero"`
}

// The types of a [Table] that the sink makes.
const (
	TableType = "TABLE"
	ViewType  = "VIEW"
)

// A TableReference names a table.
type TableReference struct {
	Project string `json:"projectId"`
	Dataset string `json:"datasetId"`
	Table   string `json:"tableId"`
}

// A Schema has a table's columns.
type Schema struct {
	Fields []Field `json:"fields"`
}

// A Field is a column.
type Field struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Mode string `json:"mode,omitzero"`
	// MaxLength, Precision and Scale are numbers, if they are set.
	MaxLength string `json:"maxLength,omitzero"`
	Precision string `json:"precision,omitzero"`
	Scale     string `json:"scale,omitzero"`
	// Others, such as a description or policy tags, would be lost by a change of schema that left them out.
	Others map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // It knows only the options of encoding/json.
}

// Partitioning is by the time of loading if it has no Field.
type Partitioning struct {
	Type  string `json:"type"`
	Field string `json:"field,omitzero"`
}

// Clustering orders the rows of a partition, so that a query for some of them reads less.
type Clustering struct {
	Fields []string `json:"fields"`
}

// A View is a query that has a name.
type View struct {
	Query     string `json:"query"`
	LegacySQL bool   `json:"useLegacySql"`
}

func (r TableReference) path() []string { return []string{"datasets", r.Dataset, "tables", r.Table} }

func largePages() url.Values { return url.Values{"maxResults": {"1000"}} }

// Reference names a table of the project.
func (c *Client) Reference(dataset, table string) TableReference {
	return TableReference{c.Project, dataset, table}
}

// Datasets names those that the login may see.
func (c *Client) Datasets(ctx context.Context) (names []string, err error) {
	type page struct {
		Datasets []Dataset `json:"datasets"`
		Next     string    `json:"nextPageToken"`
	}
	err = eachPage(ctx, c, []string{"datasets"}, largePages(), func(p *page) (string, error) {
		for _, d := range p.Datasets {
			names = append(names, d.Reference.Dataset)
		}
		return p.Next, nil
	})
	return names, err
}

// Dataset reads one.
func (c *Client) Dataset(ctx context.Context, name string) (*Dataset, error) {
	d := new(Dataset)
	return d, c.call(ctx, request{method: http.MethodGet, path: []string{"datasets", name}}, d)
}

// EnsureDataset returns a dataset, which it makes as described if there is none.
func (c *Client) EnsureDataset(ctx context.Context, name string, described Dataset) (*Dataset, error) {
	if found, err := c.Dataset(ctx, name); !IsNotFound(err) {
		return found, err
	}
	described.Reference = DatasetReference{c.Project, name}
	err := c.call(ctx, request{method: http.MethodPost, path: []string{"datasets"}, body: described}, nil)
	if err != nil && !HasStatus(err, http.StatusConflict) {
		return nil, err
	}
	return c.Dataset(ctx, name)
}

// SetAccess gives a dataset the grants in d, unless it has changed since d was read.
func (c *Client) SetAccess(ctx context.Context, d *Dataset) error {
	path := []string{"datasets", d.Reference.Dataset}
	return c.call(ctx, request{method: http.MethodPatch, path: path, etag: d.Etag, body: Dataset{Access: d.Access}}, nil)
}

// Tables has the type of each table and view in a dataset, by its name.
func (c *Client) Tables(ctx context.Context, dataset string) (map[string]string, error) {
	type page struct {
		Tables []Table `json:"tables"`
		Next   string  `json:"nextPageToken"`
	}
	types := map[string]string{}
	return types, eachPage(ctx, c, []string{"datasets", dataset, "tables"}, largePages(), func(p *page) (string, error) {
		for _, t := range p.Tables {
			types[t.Reference.Table] = t.Type
		}
		return p.Next, nil
	})
}

// Table reads one.
func (c *Client) Table(ctx context.Context, r TableReference) (*Table, error) {
	t := new(Table)
	return t, c.call(ctx, request{method: http.MethodGet, path: r.path()}, t)
}

// CreateTable returns the table as it was made.
func (c *Client) CreateTable(ctx context.Context, t *Table) (*Table, error) {
	made := new(Table)
	return made, c.call(ctx, request{method: http.MethodPost, path: []string{"datasets", t.Reference.Dataset, "tables"}, body: t}, made)
}

// PatchTable sets what change has, unless the table has changed since it was read.
func (c *Client) PatchTable(ctx context.Context, read *Table, change Table) error {
	return c.call(ctx, request{method: http.MethodPatch, path: read.Reference.path(), etag: read.Etag, body: change}, nil)
}

// Permitted returns those of the permissions that the login has on a table. An emulator permits all.
func (c *Client) Permitted(ctx context.Context, r TableReference, permissions ...string) ([]string, error) {
	if c.isEmulator() {
		return permissions, nil
	}
	type list struct {
		Permissions []string `json:"permissions"`
	}
	var held list
	r.Table += ":testIamPermissions"
	err := c.call(ctx, request{method: http.MethodPost, path: r.path(), body: list{permissions}}, &held)
	return held.Permissions, err
}
