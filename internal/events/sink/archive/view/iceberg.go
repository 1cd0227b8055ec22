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
		expression := `"%s"`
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

// ClickHouseIceberg returns the statement for the Iceberg table at a, given the key of its metadata there.
func ClickHouseIceberg(a Archive, metadata string) string {
	var expressions []string
	for _, column := range table.Columns {
		expression := "%s"
		if column.Kind == table.Time {
			expression = "toDateTime64(stored.%s, 3, 'UTC') AS %[1]s"
		}
		expressions = append(expressions, fmt.Sprintf(expression, column.Name))
	}
	expressions = append(expressions, "toDate32(stored.receivedAt, 'UTC') AS dt", "toInt32(toHour(stored.receivedAt, 'UTC')) AS hour")
	function, location := clickHouseLocation(a)
	function = strings.NewReplacer("file", "icebergLocal", "s3", "icebergS3").Replace(function)
	source := fmt.Sprintf("%s(%s,\n  SETTINGS iceberg_metadata_file_path = %s) AS stored", function, clickhouse.Quote(location+"/"), clickhouse.Quote(metadata))
	return icebergRemark + createView([]string{selectFrom(expressions, source)}) + ";\n"
}
