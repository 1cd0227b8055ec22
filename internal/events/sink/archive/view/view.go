// Package view writes the SQL that defines the view "events" over an archive.
//
// Every column is declared. dt and hour are cut from the end of each file's name: an engine's own
// Hive partitioning would also obey a folder such as type=raw above the archive.
package view

import (
	"strings"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/config"
)

// An Archive is what a view reads.
type Archive struct {
	// Folder is the absolute path of a folder archive, with slashes.
	Folder string
	// Bucket and Prefix name an archive on S3 instead. Endpoint is empty for AWS itself.
	Bucket, Prefix string
	Endpoint       config.URL
	// Format is the one that new files get.
	Format archive.Format
}

// columns leaves out extra for JSON Lines, where it would take a second pass over every line.
func (a Archive) columns() []table.Column {
	if a.Format == archive.Parquet {
		return table.Columns[:]
	}
	return table.Columns[:table.Extra]
}

// root is the archive's path below its bucket, or its folder.
func (a Archive) root() string {
	if a.Bucket == "" {
		return strings.TrimSuffix(a.Folder, "/")
	}
	return strings.TrimSuffix("/"+a.Prefix, "/")
}

// pattern matches the published files below the root, and nothing in a staging folder.
func pattern(format archive.Format) string { return "/dt=*/hour=*/*" + format.Extension() }

func createView(selects []string) string {
	return "CREATE OR REPLACE VIEW events AS\n" + strings.Join(selects, "\nUNION ALL\n")
}

func selectFrom(expressions []string, source string) string {
	return "SELECT\n  " + strings.Join(expressions, ",\n  ") + "\nFROM " + source
}
