package testbed

import (
	"os"
	"slices"
)

// An IcebergCatalog is Apache's own REST catalog.
type IcebergCatalog struct {
	*Process
	Address string
	// Warehouse is the folder of the tables that are given no location, each under namespace/table.
	Warehouse string
}

// Java returns the start of a command line for a short-lived program, with the jars of .tools/NAME.
func Java(t T, jars string) []string {
	t.Helper()
	if _, err := os.Stat(Path(".tools/" + jars + "/")); err != nil {
		t.Fatalf("the jars of %s are missing; scripts/tools installs them", jars)
	}
	return []string{Tool(t, "java"), "-Xmx1g", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "-cp", Path(".tools/" + jars + "/*")}
}

// StartIcebergCatalog starts one that can also keep tables in a MinIO, which may be nil.
func StartIcebergCatalog(t T, m *MinIO) *IcebergCatalog {
	t.Helper()
	c := &IcebergCatalog{Address: FreeAddress(t), Warehouse: t.TempDir()}
	args := slices.Concat(Java(t, "iceberg"), []string{
		Path("internal/testbed/testdata/IcebergCatalog.java"), Port(c.Address),
		"uri=jdbc:sqlite::memory:", "clients=1", "warehouse=file://" + c.Warehouse, "io-impl=org.apache.iceberg.io.ResolvingFileIO",
	})
	if m != nil {
		args = append(args, "s3.endpoint="+m.URL, "s3.path-style-access=true")
	}
	c.Process = Command{Args: args}.Serve(t, c.Address)
	return c
}

// URL is a sink's URL for a table in the namespace "analytics".
func (c *IcebergCatalog) URL(table string) string {
	return "iceberg+http://" + c.Address + "/analytics/" + table
}
