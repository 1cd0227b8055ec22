package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"hotpath/internal/events/table"
)

// rowsPerRead bounds the pages that are held at once, even if every event is of the largest size.
const rowsPerRead = 32

var errStopped = errors.New("the caller has stopped")

// Read passes each row to visit, until that returns false. A row lasts until visit returns.
func Read(r io.ReaderAt, size int64, visit func(*table.Row) bool) error {
	file, err := open(r, size)
	if err != nil {
		return err
	}
	if err := checkColumns(file); err != nil {
		return err
	}
	var row table.Row
	err = eachRow(file, nil, func(values parquet.Row) error {
		fillRow(&row, values)
		if !visit(&row) {
			return errStopped
		}
		return nil
	})
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

func open(r io.ReaderAt, size int64) (*parquet.File, error) {
	return parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
}

// checkColumns refuses a file that could not be turned back into events without loss.
func checkColumns(file *parquet.File) error {
	version, _ := file.Lookup(versionKey)
	if version == "" {
		return errors.New("the Parquet file was not written by Hotpath")
	}
	if version != tableVersion {
		return fmt.Errorf("the Parquet file has version %q of the table, and this Hotpath reads version %s", version, tableVersion)
	}
	// Other tools carry the metadata over when they rewrite a file.
	fields := file.Schema().Fields()
	if len(fields) != table.Width {
		return fmt.Errorf("the Parquet file has %d columns, and Hotpath writes %d", len(fields), table.Width)
	}
	for i, written := range schema().Fields() {
		found := fields[i]
		if found.Name() != written.Name() || !found.Leaf() || found.Repeated() || found.Type().String() != written.Type().String() {
			return fmt.Errorf("column %d of the Parquet file is not %s of type %s", i+1, written.Name(), written.Type())
		}
	}
	return nil
}

// eachRow reads only the columns at these positions, or with nil all.
func eachRow(file *parquet.File, leaves []int, visit func(parquet.Row) error) error {
	for _, group := range file.RowGroups() {
		if err := readRowGroup(group, leaves, visit); err != nil {
			return err
		}
	}
	return nil
}

func readRowGroup(group parquet.RowGroup, leaves []int, visit func(parquet.Row) error) error {
	chunks := group.ColumnChunks()
	if leaves != nil {
		chunks = make([]parquet.ColumnChunk, len(leaves))
		for i, leaf := range leaves {
			chunks[i] = group.ColumnChunks()[leaf]
		}
	}
	rows := parquet.NewColumnChunkRowReader(chunks)
	defer rows.Close()
	buffer := make([]parquet.Row, rowsPerRead)
	for left := group.NumRows(); left > 0; {
		n, err := rows.ReadRows(buffer)
		left -= int64(n)
		endedInTime := errors.Is(err, io.EOF) && left == 0
		if err != nil && !endedInTime {
			return err
		}
		for _, values := range buffer[:n] {
			if err := visit(values); err != nil {
				return err
			}
		}
	}
	return nil
}

func fillRow(row *table.Row, values parquet.Row) {
	*row = table.Row{}
	for _, value := range values {
		switch column := value.Column(); {
		case value.IsNull():
		case table.Columns[column].Kind == table.Time:
			row[column] = table.Cell{Valid: true, Millis: value.Int64()}
		default:
			row[column] = table.Cell{Valid: true, Bytes: value.ByteArray()}
		}
	}
}
