package manifest

import (
	"cmp"
	_ "embed"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/iceberg/catalog"
)

//go:embed entry.avsc
var entrySchema string

// What a snapshot did to an entry's file.
const (
	Existing = iota
	Added
	Deleted
)

// What a file holds.
const (
	Data = iota
	PositionDeletes
	EqualityDeletes
)

// An Entry is a file in a manifest. Its numbers are nil where they are the manifest's own.
type Entry struct {
	Status             int    `avro:"status"`
	SnapshotID         *int64 `avro:"snapshot_id"`
	SequenceNumber     *int64 `avro:"sequence_number"`
	FileSequenceNumber *int64 `avro:"file_sequence_number"`
	File               File   `avro:"data_file"`
}

// A File is a data file or a delete file.
type File struct {
	Content      int            `avro:"content"`
	Path         string         `avro:"file_path"`
	Format       string         `avro:"file_format"`
	Partition    map[string]any `avro:"partition"`
	Rows         int64          `avro:"record_count"`
	Size         int64          `avro:"file_size_in_bytes"`
	KeyMetadata  *[]byte        `avro:"key_metadata"`
	SplitOffsets []int64        `avro:"split_offsets,omitzero"`
	EqualityIDs  []int          `avro:"equality_ids,omitzero"`
	SortOrderID  *int           `avro:"sort_order_id"`
	Statistics
}

// A Day counts from 1970, in UTC.
type Day int32

const secondsPerDay = 24 * 60 * 60

// DayOf takes a time in any year.
func DayOf(t time.Time) Day { return Day(t.Truncate(24*time.Hour).Unix() / secondsPerDay) }

// Start is its midnight.
func (d Day) Start() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

func (d Day) String() string { return d.Start().Format(time.DateOnly) }

// Day is the partition of a file that is partitioned by day alone. ok is false if that is NULL.
func (f *File) Day() (_ Day, ok bool) {
	for _, value := range f.Partition {
		switch value := value.(type) { // Some engines call it a date, and others a number.
		case time.Time:
			return DayOf(value), true
		case int32:
			return Day(value), true
		}
	}
	return 0, false
}

// A Layout is what the files of one manifest share.
type Layout struct {
	specID int
	// header has the table's schema and the spec, and partition is the Avro type of a partition.
	header    map[string]string
	partition string
	// ranges are kept for a spec that is not by day. They bound any part of the files too.
	ranges  []Range
	isByDay bool
}

// dayField is the name of the partition's one field. Readers go by its id, and the spec's name may not suit Avro.
const dayField = "receivedAt_day"

// ByDay returns the layout for a spec whose one field is a day.
func ByDay(schema *catalog.Schema, spec *catalog.Spec) (*Layout, error) {
	schemaText, schemaErr := json.Marshal(schema)
	specText, specErr := json.Marshal(spec.Fields)
	const partition = `{"type": "record", "name": "r102", "fields": [{"name": %q, "type": ["null", {"type": "int", "logicalType": "date"}], "default": null, "field-id": %d}]}`
	return &Layout{
		specID: spec.ID, isByDay: true, partition: fmt.Sprintf(partition, dayField, spec.Fields[0].ID),
		header: map[string]string{"schema": string(schemaText), "schema-id": strconv.Itoa(schema.ID), "partition-spec": string(specText)},
	}, cmp.Or(schemaErr, specErr)
}

// SetDay puts a file in a day's partition.
func (f *File) SetDay(day Day) { f.Partition = map[string]any{dayField: day.Start()} }

// Decode visits the entries of a manifest that are part of its snapshot, with their numbers filled in.
// It returns the layout in which they can be written again.
func Decode(file []byte, listed *Listed, visit func(*Entry)) (*Layout, error) {
	snapshot, sequence := new(listed.SnapshotID), new(listed.SequenceNumber)
	header, err := decode(file, func(e *Entry) {
		if e.Status != Deleted {
			e.SnapshotID = cmp.Or(e.SnapshotID, snapshot)
			e.SequenceNumber = cmp.Or(e.SequenceNumber, sequence)
			e.FileSequenceNumber = cmp.Or(e.FileSequenceNumber, e.SequenceNumber)
			visit(e)
		}
	})
	partition := gjson.GetBytes(header["avro.schema"], `fields.#(name=="data_file").type.fields.#(name=="partition").type`)
	l := &Layout{specID: listed.SpecID, partition: partition.Raw, ranges: listed.Partitions, header: map[string]string{}}
	for _, key := range []string{"schema", "schema-id", "partition-spec"} {
		if value, found := header[key]; found {
			l.header[key] = string(value)
		}
	}
	return l, err
}

// Encode returns a manifest of data files that s adds to the table, and how s lists it but for its path.
func (l *Layout) Encode(s *catalog.Snapshot, entries []Entry) ([]byte, Listed, error) {
	listed := Listed{SpecID: l.specID, SnapshotID: s.ID, SequenceNumber: s.SequenceNumber, MinSequenceNumber: s.SequenceNumber, Partitions: l.ranges}
	if l.isByDay {
		listed.Partitions = []Range{normalizeDays(entries)}
	}
	for i := range entries {
		switch e := &entries[i]; e.Status {
		case Added:
			listed.AddedFiles++
			listed.AddedRows += e.File.Rows
		case Existing:
			listed.ExistingFiles++
			listed.ExistingRows += e.File.Rows
			listed.MinSequenceNumber = min(listed.MinSequenceNumber, *e.SequenceNumber)
		case Deleted:
			listed.DeletedFiles++
			listed.DeletedRows += e.File.Rows
		}
	}
	l.header["partition-spec-id"], l.header["content"] = strconv.Itoa(l.specID), "data"
	file, err := encode(strings.Replace(entrySchema, `"PARTITION"`, l.partition, 1), l.header, entries)
	listed.Length = int64(len(file))
	return file, listed, err
}

// normalizeDays spells each partition as [ByDay] does, and returns their range.
func normalizeDays(entries []Entry) Range {
	r := Range{HasNaN: new(false)}
	var first, last Day
	for i := range entries {
		file := &entries[i].File
		day, ok := file.Day()
		if !ok {
			file.Partition, r.HasNull = map[string]any{dayField: nil}, true
			continue
		}
		file.SetDay(day)
		if r.Lower == nil {
			first, last = day, day
		}
		first, last = min(first, day), max(last, day)
		r.Lower, r.Upper = new(binary.LittleEndian.AppendUint32(nil, uint32(first))), new(binary.LittleEndian.AppendUint32(nil, uint32(last)))
	}
	return r
}
