package view

import (
	"fmt"
	"slices"
	"strings"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/table"
)

// Times have no zone, so that a day is the same day on every analyst's machine.
var duckDBTypes = map[table.Kind]string{table.Text: "VARCHAR", table.Time: "TIMESTAMP", table.JSON: "JSON"}

// DuckDB returns the statement for DuckDB. present has the formats that the archive has files of,
// since DuckDB refuses a pattern that matches none.
func DuckDB(a Archive, present []archive.Format) string {
	var selects []string
	for _, format := range archive.Formats {
		switch files := duckDBFiles(a, format); {
		case !slices.Contains(present, format):
			selects = append(selects, duckDBGuard(a, format, files))
		case format == archive.Parquet:
			selects = append(selects, duckDBParquet(a, files))
		default:
			selects = append(selects, duckDBJSONLines(a, files))
		}
	}
	return createView(selects) + ";\n"
}

var duckDBWildcards = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

func duckDBFiles(a Archive, format archive.Format) string {
	path := duckDBWildcards.Replace(a.root()) + pattern(format)
	if a.Bucket != "" {
		path = "s3://" + a.Bucket + path
	}
	return duckDBQuote(path)
}

func duckDBQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

var duckDBPartition = []string{
	`parse_path(filename)[-3][4:]::DATE AS dt`,
	`parse_path(filename)[-2][6:]::INTEGER AS "hour"`,
}

// duckDBTime makes NULL of a time that the table does not hold, so that every engine gives the same answer.
func duckDBTime(time string) string {
	return fmt.Sprintf(`CASE WHEN year(%s) BETWEEN %d AND %d THEN %[1]s END AS "%%[1]s"`, time, table.FirstYear, table.LastYear)
}

func duckDBParquet(a Archive, files string) string {
	var expressions []string
	for _, column := range a.columns() {
		expression := `"%s"`
		if column.Kind == table.Time {
			expression = duckDBTime(`make_timestamp(epoch_us("%[1]s"))`)
		}
		expressions = append(expressions, fmt.Sprintf(expression, column.Name))
	}
	source := fmt.Sprintf("read_parquet(%s, filename = true, hive_partitioning = false)", files)
	return selectFrom(append(expressions, duckDBPartition...), source)
}

func duckDBJSONLines(a Archive, files string) string {
	var expressions, declared []string
	for i, column := range a.columns() {
		if i == table.Extra {
			expressions = append(expressions, "NULL::JSON AS extra")
			continue
		}
		expression, declaredType := `"%s"`, "JSON"
		switch column.Kind {
		case table.Text:
			// As VARCHAR, a userId of false or "" would be a user.
			expression = `CASE WHEN "%s" LIKE '"_%%"' THEN "%[1]s" ->> '$' END AS "%[1]s"`
		case table.Time:
			expression, declaredType = duckDBTime(`TRY_CAST("%[1]s" AS TIMESTAMP)`), "VARCHAR"
		case table.JSON:
		}
		expressions = append(expressions, fmt.Sprintf(expression, column.Name))
		declared = append(declared, fmt.Sprintf("'%s': '%s'", column.Name, declaredType))
	}
	source := fmt.Sprintf("read_json(%s, filename = true, hive_partitioning = false,\n"+
		"  format = 'newline_delimited', records = true, auto_detect = false,\n  columns = {%s})", files, strings.Join(declared, ", "))
	return selectFrom(append(expressions, duckDBPartition...), source)
}

// duckDBGuard has no rows, and fails once there are files of a format that the view does not read.
// Every column comes from the error, or a filter could have the whole of it optimised away.
func duckDBGuard(a Archive, format archive.Format, files string) string {
	var fields []string
	for _, column := range a.columns() {
		fields = append(fields, fmt.Sprintf(`"%s" %s`, column.Name, duckDBTypes[column.Kind]))
	}
	fields = append(fields, "dt DATE", `"hour" INTEGER`)
	return fmt.Sprintf("SELECT unnest(unread) FROM (\n"+
		"  SELECT error('the archive has %s files that this view does not read; run hotpath sql again')::STRUCT(%s) AS unread\n"+
		"  FROM glob(%s)\n) WHERE unread IS NOT NULL", format.Extension(), strings.Join(fields, ", "), files)
}
