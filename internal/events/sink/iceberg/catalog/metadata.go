package catalog

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// MainBranch is the one that queries read.
const MainBranch = "main"

// A Table is the catalog's answer when it is asked for one.
type Table struct {
	MetadataLocation string   `json:"metadata-location"`
	Metadata         Metadata `json:"metadata"`
	// Config says how to reach the files. The catalog's general settings are in it too.
	Config             map[string]string    `json:"config"`
	StorageCredentials []StorageCredentials `json:"storage-credentials"`
}

// StorageCredentials add to a table's Config, for the files whose locations start with Prefix.
type StorageCredentials struct {
	Prefix string            `json:"prefix"`
	Config map[string]string `json:"config"`
}

// Metadata has those parts of a table's metadata that Hotpath reads.
type Metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	Location           string            `json:"location"`
	LastSequenceNumber int64             `json:"last-sequence-number"`
	LastUpdatedMillis  int64             `json:"last-updated-ms"`
	CurrentSchemaID    int               `json:"current-schema-id"`
	Schemas            []Schema          `json:"schemas"`
	Specs              []Spec            `json:"partition-specs"`
	Properties         map[string]string `json:"properties"`
	// CurrentSnapshotID is 0 or -1 for none.
	CurrentSnapshotID   int64            `json:"current-snapshot-id,omitzero"`
	Snapshots           []Snapshot       `json:"snapshots"`
	SnapshotLog         []struct{}       `json:"snapshot-log,omitempty"`
	Refs                map[string]Ref   `json:"refs"`
	PartitionStatistics []StatisticsFile `json:"partition-statistics,omitempty"`
}

// Snapshot returns nil if there is none with that id.
func (m *Metadata) Snapshot(id int64) *Snapshot {
	if i := slices.IndexFunc(m.Snapshots, func(s Snapshot) bool { return s.ID == id }); i >= 0 {
		return &m.Snapshots[i]
	}
	return nil
}

// A Schema is a table's columns at some time.
type Schema struct {
	Type   string  `json:"type"`
	ID     int     `json:"schema-id"`
	Fields []Field `json:"fields"`
}

// A Field is a column.
type Field struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	// Type is a string, or an object for a nested type.
	Type jsontext.Value `json:"type"`
}

// A Spec is a way to partition the table.
type Spec struct {
	ID     int              `json:"spec-id"`
	Fields []PartitionField `json:"fields"`
}

// A PartitionField is worked out from one column.
type PartitionField struct {
	SourceID  int    `json:"source-id"`
	ID        int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
}

// A Snapshot is the table's files after one commit.
type Snapshot struct {
	ID              int64             `json:"snapshot-id"`
	ParentID        *int64            `json:"parent-snapshot-id,omitzero"`
	SequenceNumber  int64             `json:"sequence-number"`
	TimestampMillis int64             `json:"timestamp-ms"`
	ManifestList    string            `json:"manifest-list"`
	Summary         map[string]string `json:"summary"`
	SchemaID        int               `json:"schema-id"`
}

// A Ref is a branch or a tag. Its limits are 0 where the table's apply.
type Ref struct {
	SnapshotID           int64  `json:"snapshot-id"`
	Type                 string `json:"type"`
	MinSnapshots         int    `json:"min-snapshots-to-keep,omitzero"`
	MaxSnapshotAgeMillis int64  `json:"max-snapshot-age-ms,omitzero"`
	MaxRefAgeMillis      int64  `json:"max-ref-age-ms,omitzero"`
}

// A StatisticsFile is one that another engine keeps beside the manifests.
type StatisticsFile struct {
	Path string `json:"statistics-path"`
}

// A Definition is what a new table is made from.
type Definition struct {
	Name string `json:"name"`
	// Location is left to the catalog if it is "".
	Location   string            `json:"location,omitzero"`
	Schema     Schema            `json:"schema"`
	Spec       Spec              `json:"partition-spec"`
	Properties map[string]string `json:"properties"`
	// IsStaged is always false, and is sent as other clients send it.
	IsStaged bool `json:"stage-create"`
}
