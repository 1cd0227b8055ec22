package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/archive/view"
	"hotpath/internal/events/sink/clickhouse"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore/s3"
)

func (f *sqlFlags) icebergStatements(cmd *cobra.Command, sink deliver.Config, placeholders people.Placeholders) (statements string, err error) {
	table, err := sink.BackEnd.(*iceberg.Config).OpenTable(cmd.Context(), sink.URL)
	if err != nil {
		return "", err
	}
	defer table.Close()
	state, err := table.Load(cmd.Context())
	if err != nil {
		return "", err
	}
	if state.MetadataLocation == "" {
		return "", fmt.Errorf("the catalog names no metadata file for the table %s; attach the catalog in your engine instead", table)
	}
	location, metadata := icetable.Canonical(state.Location), icetable.Canonical(state.MetadataLocation)
	dialect := view.DuckDBDialect
	switch f.engine {
	case "", "duckdb":
		statements = view.DuckDBIceberg(metadata)
	case "clickhouse":
		place := view.Archive{Folder: location}
		if strings.HasPrefix(location, "s3://") {
			place = view.Archive{Endpoint: state.Endpoint()}
			place.Bucket, place.Prefix = s3.Split(config.URL(location))
		}
		dialect, statements = clickhouse.Dialect, view.ClickHouseIceberg(place, strings.TrimPrefix(metadata, location+"/"), state.Names)
	default:
		return "", fmt.Errorf("%s cannot read the Iceberg table of the sink %s; --for may be duckdb or clickhouse", f.engine, sink.Name)
	}
	if f.people {
		statements += "\n" + dialect.SQL(placeholders)
	}
	return statements, nil
}
