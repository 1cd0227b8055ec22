package view

import (
	"fmt"
	"net/url"
	"strings"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/clickhouse"
	"hotpath/internal/events/table"
)

// clickHouseSettings undoes two later defaults, in a way that every version accepts: Hive partitioning,
// and matching keys in any case, by which a userID beside a userId fails the query.
const clickHouseSettings = "SETTINGS compatibility = '24.8'"

// ClickHouse returns the statement for ClickHouse, to which a pattern without files is an empty table.
func ClickHouse(a Archive) (string, error) {
	if strings.ContainsAny(a.root(), "*?{}") {
		return "", fmt.Errorf("ClickHouse would read the *, ? or braces in %q as a pattern, and has no way to escape them", a.root())
	}
	var selects []string
	for _, format := range archive.Formats {
		selects = append(selects, clickHouseSelect(a, format)+"\n"+clickHouseSettings)
	}
	return createView(selects) + ";\n", nil
}

func clickHouseSelect(a Archive, format archive.Format) string {
	isParquet := format == archive.Parquet
	var expressions, declared []string
	for i, column := range a.columns() {
		expression, declaredType := "%s", "Nullable(String)"
		switch {
		case isParquet && column.Kind == table.Time:
			declaredType = "Nullable(DateTime64(3, 'UTC'))"
			// An earlier release's files may have any time.
			expression = fmt.Sprintf("if(toUnixTimestamp64Milli(%%s) BETWEEN %d AND %d, %%[1]s, NULL) AS %%[1]s", table.FirstMillis, table.LastMillis)
		case isParquet:
		case i == table.Extra:
			expressions = append(expressions, "CAST(NULL, 'Nullable(String)') AS extra")
			continue
		case column.Kind == table.Time:
			// The text is compared, since some versions parse a year that they cannot hold as another.
			expression = fmt.Sprintf("if(%%s >= '%d' AND %%[1]s < '%d', parseDateTime64BestEffortOrNull(%%[1]s, 3, 'UTC'), NULL) AS %%[1]s", table.FirstYear, table.LastYear+1)
		case column.Kind == table.Text:
			expression = "nullIf(%s, '') AS %[1]s"
		}
		expressions = append(expressions, fmt.Sprintf(expression, column.Name))
		declared = append(declared, column.Name+" "+declaredType)
	}
	expressions = append(expressions,
		"toDate32(substring(splitByChar('/', _path)[-3], 4)) AS dt",
		"toInt32(substring(splitByChar('/', _path)[-2], 6)) AS hour")

	inputFormat := "JSONEachRow"
	if isParquet {
		inputFormat = "Parquet"
	}
	function, location := clickHouseLocation(a)
	source := fmt.Sprintf("%s(%s, '%s',\n  %s)", function, clickhouse.Quote(location+pattern(format)), inputFormat, clickhouse.Quote(strings.Join(declared, ", ")))
	return selectFrom(expressions, source)
}

func clickHouseLocation(a Archive) (function, location string) {
	if a.Bucket == "" {
		return "file", a.root()
	}
	server := "s3:/"
	if a.Endpoint != "" {
		server = strings.TrimSuffix(string(a.Endpoint), "/")
	}
	path := url.URL{Path: "/" + a.Bucket + a.root()}
	return "s3", server + path.EscapedPath()
}
