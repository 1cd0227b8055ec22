package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"

	"hotpath/internal/events/table"
)

// noColumn stands for a file's column that is not one of the fixed table's.
const noColumn = -1

// An IcebergFile is a data file of an Iceberg table. Any engine may have written it, with more columns or fewer.
type IcebergFile struct {
	file *parquet.File
	// columns has the table's column for each of the file's.
	columns []int
}

// OpenIceberg finds the columns by their ids, or by their names in a file that has none.
func OpenIceberg(r io.ReaderAt, size int64, ids *FieldIDs) (*IcebergFile, error) {
	file, err := open(r, size)
	if err != nil {
		return nil, err
	}
	f := &IcebergFile{file, slices.Repeat([]int{noColumn}, len(file.Schema().Columns()))}
	for _, found := range file.Root().Columns() {
		column := slices.Index(ids[:], found.ID())
		if found.ID() == 0 {
			column = slices.IndexFunc(table.Columns[:], func(c table.Column) bool { return strings.EqualFold(c.Name, found.Name()) })
		}
		if column == noColumn {
			continue
		}
		if !holds(found, table.Columns[column].Kind) {
			return nil, fmt.Errorf("its column %s has the type %s", table.Columns[column].Name, found.Type())
		}
		f.columns[found.Index()] = column
	}
	if slices.Max(append([]int{noColumn}, f.columns...)) == noColumn {
		return nil, errors.New("it has none of the table's columns")
	}
	return f, nil
}

func holds(column *parquet.Column, kind table.Kind) bool {
	switch {
	case !column.Leaf() || column.Repeated():
		return false
	case kind == table.Time:
		return column.Type().Kind() == parquet.Int64 && strings.Contains(column.Type().String(), "MICROS")
	}
	return column.Type().Kind() == parquet.ByteArray
}

// A RowFunc is shown a row and its position in the file. The row lasts until it returns.
type RowFunc[T any] func(position int64, row *table.Row) T

// Read visits each row, until that fails. Only these columns are sure to be filled, or with nil all.
func (f *IcebergFile) Read(columns []int, visit RowFunc[error]) error {
	var leaves []int
	for leaf, column := range f.columns {
		if column != noColumn && (columns == nil || slices.Contains(columns, column)) {
			leaves = append(leaves, leaf)
		}
	}
	var row table.Row
	position := int64(-1)
	return eachRow(f.file, leaves, func(values parquet.Row) error {
		f.fill(&row, values)
		position++
		return visit(position, &row)
	})
}

// fill reports whether the row has all that the values say.
func (f *IcebergFile) fill(row *table.Row, values parquet.Row) (fits bool) {
	*row, fits = table.Row{}, true
	for _, value := range values {
		switch column := f.columns[value.Column()]; {
		case value.IsNull():
			// In a struct or a list that is there, a NULL says something too.
			fits = fits && value.DefinitionLevel() == 0
		case column == noColumn:
			fits = false
		case table.Columns[column].Kind == table.Time:
			row[column] = table.Cell{Valid: true, Millis: value.Int64() / microsPerMilli}
			fits = fits && value.Int64()%microsPerMilli == 0
		case len(value.ByteArray()) == 0:
			fits = false
		default:
			row[column] = table.Cell{Valid: true, Bytes: value.ByteArray()}
		}
	}
	return fits
}

// Fits reports whether an [IcebergWriter] can write the rows again with nothing lost. It cannot if they
// have a value in a column that someone added, an empty string, or a time between two milliseconds.
func (f *IcebergFile) Fits() (bool, error) {
	if f.file.Metadata().CreatedBy == createdBy && !slices.Contains(f.columns, noColumn) {
		return true, nil
	}
	var row table.Row
	err := eachRow(f.file, nil, func(values parquet.Row) error {
		if !f.fill(&row, values) {
			return errStopped
		}
		return nil
	})
	if errors.Is(err, errStopped) {
		return false, nil
	}
	return err == nil, err
}

// Copy writes a file with the same columns, whatever they are, and the rows for which keep is true.
func (f *IcebergFile) Copy(out io.Writer, keep RowFunc[bool]) (Summary, error) {
	schema := parquet.NewSchema(f.file.Schema().Name(), plainNode{f.file.Root()})
	writer := parquet.NewWriter(out, schema, parquet.DataPageVersion(1), parquet.CreatedBy("hotpath-copy", tableVersion, "0"))
	var row table.Row
	position, groupBytes := int64(-1), 0
	err := eachRow(f.file, nil, func(values parquet.Row) error {
		f.fill(&row, values)
		position++
		if !keep(position, &row) {
			return nil
		}
		if _, err := writer.WriteRows([]parquet.Row{values}); err != nil {
			return err
		}
		for _, value := range values {
			groupBytes += cellOverhead
			if value.Kind() == parquet.ByteArray {
				groupBytes += len(value.ByteArray())
			}
		}
		if groupBytes < maxGroupHeld {
			return nil
		}
		groupBytes = 0
		return writer.Flush()
	})
	if err != nil {
		return Summary{}, err
	}
	if err := writer.Close(); err != nil {
		return Summary{}, err
	}
	return summarize(writer.File().Metadata().RowGroups, f.columns), nil
}

// A plainNode is a file's column, to be written in the encoding that every engine reads.
type plainNode struct{ *parquet.Column }

func (n plainNode) Encoding() encoding.Encoding { return &parquet.Plain }
func (n plainNode) Compression() compress.Codec { return &parquet.Zstd }

func (n plainNode) Fields() (fields []parquet.Field) {
	for _, column := range n.Columns() {
		fields = append(fields, plainNode{column})
	}
	return fields
}

// ReadPositions visits each row of one of Iceberg's position delete files. A path lasts until visit returns.
func ReadPositions(r io.ReaderAt, size int64, visit func(path []byte, position int64)) error {
	file, err := open(r, size)
	if err != nil {
		return err
	}
	path, hasPath := file.Schema().Lookup("file_path")
	position, hasPosition := file.Schema().Lookup("pos")
	if !hasPath || !hasPosition || path.Node.Type().Kind() != parquet.ByteArray {
		return errors.New("it lacks the column file_path or pos")
	}
	return eachRow(file, []int{path.ColumnIndex, position.ColumnIndex}, func(values parquet.Row) error {
		visit(values[0].ByteArray(), values[1].Int64())
		return nil
	})
}
