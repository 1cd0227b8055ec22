package manifest

import (
	"bytes"
	_ "embed"
	"errors"
	"strconv"

	"hotpath/internal/events/sink/iceberg/catalog"
)

//go:embed list.avsc
var listSchema string

// Listed is what a snapshot's list says of one manifest.
type Listed struct {
	Path   string `avro:"manifest_path"`
	Length int64  `avro:"manifest_length"`
	SpecID int    `avro:"partition_spec_id"`
	// Content is [Data], or 1 for a manifest of delete files.
	Content           int   `avro:"content"`
	SequenceNumber    int64 `avro:"sequence_number"`
	MinSequenceNumber int64 `avro:"min_sequence_number"`
	SnapshotID        int64 `avro:"added_snapshot_id"`
	AddedFiles        int   `avro:"added_files_count"`
	ExistingFiles     int   `avro:"existing_files_count"`
	DeletedFiles      int   `avro:"deleted_files_count"`
	AddedRows         int64 `avro:"added_rows_count"`
	ExistingRows      int64 `avro:"existing_rows_count"`
	DeletedRows       int64 `avro:"deleted_rows_count"`
	// Partitions has the range of each field of the spec, by which a reader skips the manifest.
	Partitions  []Range `avro:"partitions,omitzero"`
	KeyMetadata *[]byte `avro:"key_metadata"`
}

// LiveFiles counts those that are part of the snapshot.
func (l *Listed) LiveFiles() int { return l.AddedFiles + l.ExistingFiles }

// A Range bounds the values of one partition field.
type Range struct {
	HasNull bool    `avro:"contains_null"`
	HasNaN  *bool   `avro:"contains_nan"`
	Lower   *[]byte `avro:"lower_bound"`
	Upper   *[]byte `avro:"upper_bound"`
}

// EncodeList returns a snapshot's list of manifests.
func EncodeList(s *catalog.Snapshot, manifests []Listed) ([]byte, error) {
	parent := "null"
	if s.ParentID != nil {
		parent = strconv.FormatInt(*s.ParentID, 10)
	}
	return encode(listSchema, map[string]string{
		"snapshot-id": strconv.FormatInt(s.ID, 10), "parent-snapshot-id": parent, "sequence-number": strconv.FormatInt(s.SequenceNumber, 10),
	}, manifests)
}

// DecodeList reads one that any engine has written.
func DecodeList(file []byte) (manifests []Listed, err error) {
	// Older releases of Iceberg for Java, as in Athena, have other names for three fields.
	type withOldNames struct {
		Listed
		Added    int `avro:"added_data_files_count"`
		Existing int `avro:"existing_data_files_count"`
		Deleted  int `avro:"deleted_data_files_count"`
	}
	header, err := decode(file, func(l *withOldNames) {
		l.AddedFiles += l.Added
		l.ExistingFiles += l.Existing
		l.DeletedFiles += l.Deleted
		manifests = append(manifests, l.Listed)
	})
	if err == nil && !bytes.Contains(header["avro.schema"], []byte(`"min_sequence_number"`)) {
		return nil, errors.New("it is not a manifest list of format 2")
	}
	return manifests, err
}
