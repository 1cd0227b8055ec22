package parquetfile

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/table"
)

// A foreignRow has two of the table's columns, under other names, and one that someone added.
type foreignRow struct {
	Score *float64 `parquet:"score,id(30)"`
	User  *string  `parquet:"user,id(5)"`
	At    int64    `parquet:"at,optional,timestamp(microsecond),id(11)"`
}

func foreignFile(t *testing.T, rows ...foreignRow) *IcebergFile {
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, rows))
	f, err := OpenIceberg(bytes.NewReader(file.Bytes()), int64(file.Len()), &FieldIDs{table.UserID: 5, table.ReceivedAt: 11})
	require.NoError(t, err)
	return f
}

func TestOnlyAFileThatWouldLoseNothingFits(t *testing.T) {
	for row, want := range map[foreignRow]bool{
		{User: new("ann"), At: 2000}: true,
		{User: new("ann"), At: 2001}: false,
		{User: new("")}:              false,
		{Score: new(0.0)}:            false,
	} {
		fits, err := foreignFile(t, row).Fits()
		require.NoError(t, err)
		assert.Equal(t, want, fits, "%+v", row)
	}
}

func TestACopyKeepsEveryColumnOfItsRows(t *testing.T) {
	rows := []foreignRow{{new(1.5), new("bob"), 1001}, {nil, new("ann"), 5}, {new(2.5), nil, 3}}
	var file bytes.Buffer
	summary, err := foreignFile(t, rows...).Copy(&file, func(_ int64, row *table.Row) bool { return string(row[table.UserID].Bytes) != "ann" })
	require.NoError(t, err)
	got, err := parquet.Read[foreignRow](bytes.NewReader(file.Bytes()), int64(file.Len()))
	require.NoError(t, err)
	assert.Equal(t, []foreignRow{rows[0], rows[2]}, got)
	users := summary.Columns[table.UserID]
	assert.Equal(t, []any{int64(2), int64(1), "bob", "bob"}, []any{summary.Rows, users.Nulls, string(users.Least), string(users.Greatest)})
	assert.Equal(t, []byte{3, 0, 0, 0, 0, 0, 0, 0}, summary.Columns[table.ReceivedAt].Least)
}
