// Package parquetfile writes and reads Parquet files that hold the fixed table, for an archive or for Iceberg.
//
// Files use zstd, and the plain and dictionary encodings. A row group has the least and the greatest value
// of each text and time column, unless one is over maxBoundSize.
//
// parquet-go supplies the schema, the encodings, the metadata and the whole reader. The pages are put
// together here, straight from a row's bytes: parquet-go's own writer boxes each value and copies it
// three times, which costs as much as compressing it.
package parquetfile

import (
	"bytes"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"hotpath/internal/events/table"
)

// Every file says in its metadata which version of the table it holds.
const versionKey, tableVersion = "hotpath.table", "1"

// An orderedGroup has its fields in the table's order. A parquet.Group sorts them by name.
type orderedGroup struct{ parquet.Group }

func (g orderedGroup) Fields() []parquet.Field {
	byName := g.Group.Fields()
	ordered := make([]parquet.Field, 0, table.Width)
	for _, column := range table.Columns {
		i := slices.IndexFunc(byName, func(f parquet.Field) bool { return f.Name() == column.Name })
		ordered = append(ordered, byName[i])
	}
	return ordered
}

var schema = sync.OnceValue(func() *parquet.Schema {
	nodes := map[table.Kind]parquet.Node{
		table.Text: parquet.String(),
		table.Time: parquet.Timestamp(parquet.Millisecond),
		table.JSON: parquet.JSON(),
	}
	group := parquet.Group{}
	for _, column := range table.Columns {
		group[column.Name] = parquet.Optional(nodes[column.Kind])
	}
	return parquet.NewSchema("events", orderedGroup{group})
})

// emptyFooter is the metadata of a file without rows, as parquet-go spells it.
var emptyFooter = sync.OnceValues(func() (format.FileMetaData, error) {
	return footerOf(schema(), parquet.KeyValueMetadata(versionKey, tableVersion))
})

// createdBy has a form without which some readers ignore statistics.
const createdBy = "hotpath version " + tableVersion

func footerOf(options ...parquet.WriterOption) (format.FileMetaData, error) {
	var empty bytes.Buffer
	err := parquet.NewWriter(&empty, options...).Close()
	if err != nil {
		return format.FileMetaData{}, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	if err != nil {
		return format.FileMetaData{}, err
	}
	footer := *file.Metadata()
	footer.RowGroups = nil
	footer.CreatedBy = createdBy
	return footer, nil
}
