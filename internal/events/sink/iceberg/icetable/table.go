// Package icetable reads and changes the fixed table as Iceberg keeps it: a catalog names a snapshot,
// which has a list of manifests, which name the data files.
//
// No file is ever changed, and no name is used twice. A commit requires the main branch to be where it
// was when the table was loaded, so whatever was checked after loading still holds when it is made.
package icetable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/awsclient"
)

const formatVersion = 2

// A Table is used by one goroutine, though the files of a [State] may be read and written by many.
type Table struct {
	catalog  *catalog.Client
	ifAbsent Blueprint
	storage  *storage
	// manifests has those of the last [Contents].
	manifests map[string]*Manifest
}

// A Blueprint has the choices for a table that has yet to be made.
type Blueprint struct {
	// Location may be left to the catalog.
	Location string
	// LowerCase spells the columns' names so.
	LowerCase bool
}

// New touches no network.
func New(client *catalog.Client, ifAbsent Blueprint, aws awsclient.Config) *Table {
	return &Table{catalog: client, ifAbsent: ifAbsent, storage: newStorage(client, aws)}
}

func (t *Table) String() string { return t.catalog.String() }

// Close ends the idle connections.
func (t *Table) Close() {
	t.catalog.Close()
	t.storage.close()
}

// A State is the table as it was loaded.
type State struct {
	catalog.Metadata
	// MetadataLocation is the file that has the same. A catalog need not name one.
	MetadataLocation string
	IDs              parquetfile.FieldIDs
	// Names are the columns' as the table spells them, which may be in another case.
	Names [table.Width]string

	table  *Table
	schema *catalog.Schema
	// byDay is the spec of the files that Hotpath adds. It need not be the table's default.
	byDay *catalog.Spec
}

// Load may leave out the snapshots that are not the head of a branch or tag.
func (t *Table) Load(ctx context.Context) (*State, error) { return t.load(ctx, false) }

// LoadHistory has every snapshot.
func (t *Table) LoadHistory(ctx context.Context) (*State, error) { return t.load(ctx, true) }

// LoadOrCreate is Load, but makes a table that is absent.
func (t *Table) LoadOrCreate(ctx context.Context) (*State, error) {
	s, err := t.Load(ctx)
	if !errors.Is(err, catalog.ErrNoTable) {
		return s, err
	}
	if err := t.catalog.Create(ctx, t.ifAbsent.definition()); err != nil {
		return nil, err
	}
	return t.Load(ctx)
}

func (t *Table) load(ctx context.Context, history bool) (*State, error) {
	loaded, err := t.catalog.Load(ctx, history)
	if err != nil {
		return nil, err
	}
	s := &State{Metadata: loaded.Metadata, MetadataLocation: loaded.MetadataLocation, table: t}
	s.Location = strings.TrimRight(s.Location, "/")
	t.storage.adopt(loaded)
	if err := s.check(); err != nil {
		return nil, fmt.Errorf("cannot use the table %s: %w", t, err)
	}
	return s, nil
}

func (s *State) check() error {
	if s.FormatVersion != formatVersion {
		return fmt.Errorf("it has format %d, and Hotpath writes format %d", s.FormatVersion, formatVersion)
	}
	if main, found := s.Refs[catalog.MainBranch]; found && s.Head() == nil {
		return fmt.Errorf("the catalog has left out its current snapshot, %d", main.SnapshotID)
	}
	if err := s.findColumns(); err != nil {
		return err
	}
	i := slices.IndexFunc(s.Specs, func(spec catalog.Spec) bool {
		return len(spec.Fields) == 1 && spec.Fields[0].Transform == "day" && spec.Fields[0].SourceID == s.IDs[table.ReceivedAt]
	})
	if i < 0 {
		return errors.New("it is not partitioned by day(receivedAt) alone; name a new table, and Hotpath makes it")
	}
	s.byDay = &s.Specs[i]
	return checkMounted(s.Location, s.MetadataLocation)
}

func (s *State) findColumns() error {
	i := slices.IndexFunc(s.Schemas, func(schema catalog.Schema) bool { return schema.ID == s.CurrentSchemaID })
	if i < 0 {
		return errors.New("the catalog has left out its schema")
	}
	s.schema = &s.Schemas[i]
	for i, column := range table.Columns {
		at := slices.IndexFunc(s.schema.Fields, func(f catalog.Field) bool { return strings.EqualFold(f.Name, column.Name) })
		if at < 0 || string(s.schema.Fields[at].Type) != typeOf(column) {
			return fmt.Errorf("it has no column %s of the type %s; add that, or give it its name back", column.Name, typeOf(column))
		}
		s.IDs[i], s.Names[i] = s.schema.Fields[at].ID, s.schema.Fields[at].Name
	}
	for _, field := range s.schema.Fields {
		if field.Required {
			return fmt.Errorf("its column %.100q is required, and an event may have no value for it; drop the NOT NULL", field.Name)
		}
	}
	return nil
}

// typeOf is in JSON.
func typeOf(column table.Column) string {
	if column.Kind == table.Time {
		return `"timestamptz"`
	}
	return `"string"`
}

func (b Blueprint) definition() catalog.Definition {
	const firstPartitionID = 1000
	spell := func(name string) string {
		if b.LowerCase {
			return strings.ToLower(name)
		}
		return name
	}
	d := catalog.Definition{
		Location: b.Location,
		Schema:   catalog.Schema{Type: "struct"},
		Spec:     catalog.Spec{Fields: []catalog.PartitionField{{SourceID: table.ReceivedAt + 1, ID: firstPartitionID, Name: spell("receivedAt_day"), Transform: "day"}}},
		Properties: map[string]string{
			"format-version":                  strconv.Itoa(formatVersion),
			"write.parquet.compression-codec": "zstd",
			// Each commit writes all of the metadata again.
			"write.metadata.delete-after-commit.enabled": "true",
		},
	}
	for i, column := range table.Columns {
		d.Schema.Fields = append(d.Schema.Fields, catalog.Field{ID: i + 1, Name: spell(column.Name), Type: jsontext.Value(typeOf(column))})
	}
	return d
}

// Head is the snapshot that queries read, and nil before the first commit.
func (s *State) Head() *catalog.Snapshot {
	if main, found := s.Refs[catalog.MainBranch]; found {
		return s.Snapshot(main.SnapshotID)
	}
	return nil
}

// Check says why a commit would fail, as far as that shows without making one.
func (s *State) Check(ctx context.Context) error {
	for _, dir := range []string{s.dataDir(), s.metadataDir()} {
		if err := s.table.storage.check(ctx, dir); err != nil {
			return fmt.Errorf("cannot write to %s: %w", dir, err)
		}
	}
	// Not every catalog takes a commit that changes nothing, but each looks at the login first.
	if err := s.table.catalog.Commit(ctx, catalog.NewCommit(&s.Metadata)); catalog.IsDenial(err) {
		return err
	}
	return nil
}
