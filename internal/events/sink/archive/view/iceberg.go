package view

import (
	"fmt"
	"strings"

	"hotpath/internal/events/sink/clickhouse"
	"hotpath/internal/events/table"
)

// Neither engine can be sure, without the catalog, which of a table's metadata files is the current one.
const icebergRemark = "-- This is the table as it is now. Run `hotpath sql` again for later events.\n"

// DuckDBIceberg returns the statement for an Iceberg table, given the path or s3:// URL of its metadata.
func DuckDBIceberg(metadata string) string {
	var expressions []string
	for _, column := range table.Columns {
		expression := `"%s" AS "%[1]s"`
		switch column.Kind {
		case table.Time:
			expression = `make_timestamp(epoch_us("%s")) AS "%[1]s"`
		case table.JSON:
			expression = `"%s"::JSON AS "%[1]s"`
		case table.Text:
		}
		expressions = append(expressions, fmt.Sprintf(expression, column.Name))
	}
	const receivedAt = `make_timestamp(epoch_us(stored."receivedAt"))`
	expressions = append(expressions, receivedAt+"::DATE AS dt", "hour("+receivedAt+`)::INTEGER AS "hour"`)
	return icebergRemark + createView([]string{selectFrom(expressions, "iceberg_scan("+duckDBQuote(metadata)+") AS stored")}) + ";\n"
}

// ClickHouseIceberg returns the statement for the Iceberg table at a, given the key of its metadata there,
// and how it spells its columns.
func ClickHouseIceberg(a Archive, metadata string, names [table.Width]string) string {
	var expressions []string
	for i, column := range table.Columns {
		expression := "stored.%s AS %s"
		if column.Kind == table.Time {
			expression = "toDateTime64(stored.%s, 3, 'UTC') AS %s"
		}
		expressions = append(expressions, fmt.Sprintf(expression, names[i], column.Name))
	}
	receivedAt := "stored." + names[table.ReceivedAt]
	expressions = append(expressions, "toDate32("+receivedAt+", 'UTC') AS dt", "toInt32(toHour("+receivedAt+", 'UTC')) AS hour")
	function, location := clickHouseLocation(a)
	function = strings.NewReplacer("file", "icebergLocal", "s3", "icebergS3").Replace(function)
	source := fmt.Sprintf("%s(%s,\n  SETTINGS iceberg_metadata_file_path = %s) AS stored", function, clickhouse.Quote(location+"/"), clickhouse.Quote(metadata))
	return icebergRemark + createView([]string{selectFrom(expressions, source)}) + ";\n"
}
