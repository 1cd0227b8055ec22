package bigquery

import (
	"context"
	"fmt"
	"slices"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

// Check implements sink.Sink. It changes nothing: BigQuery checks the rights for a statement in a dry run.
func (s *Sink) Check(ctx context.Context) error {
	datasets, err := s.config.Layout.OwnSchemas(dialect)
	if err != nil {
		return err
	}
	if err := s.dryRun(ctx, s.config.Location, "SELECT 1"); err != nil {
		return advise(err, "the login may not run jobs; give it the role BigQuery User on the project")
	}
	for _, name := range datasets {
		if err := s.checkDataset(ctx, name); err != nil {
			return fmt.Errorf("dataset %s: %w", quoted(name), err)
		}
	}
	return nil
}

func (s *Sink) dryRun(ctx context.Context, location, sql string) error {
	return s.client.Query(ctx, rest.Query{SQL: sql, Location: location, DryRun: true}, nil)
}

const editorAdvice = "give the login the role BigQuery Data Editor on it"

func (s *Sink) checkDataset(ctx context.Context, name string) error {
	d, err := s.client.Dataset(ctx, name)
	if rest.IsNotFound(err) {
		err := s.dryRun(ctx, s.config.Location, "CREATE SCHEMA "+quoted(s.client.Project, name))
		return advise(err, "it is not there, and the login may not make it; give it the role BigQuery User on the project")
	}
	if err == nil {
		err = s.dryRun(ctx, d.Location, "CREATE TABLE "+quoted(s.client.Project, name, "hotpath__check")+" (id STRING)")
	}
	if err != nil {
		return advise(err, editorAdvice)
	}
	return forEach(ctx, maxCalls, warehouse.FixedTables, func(ctx context.Context, fixed string) error {
		if err := s.checkTable(ctx, s.client.Reference(name, fixed)); err != nil {
			return fmt.Errorf("cannot load %s: %w", quoted(fixed), advise(err, editorAdvice))
		}
		return nil
	})
}

func (s *Sink) checkTable(ctx context.Context, r rest.TableReference) error {
	t, err := readTable(ctx, s.client, r, "")
	if err != nil || !t.Exists {
		return err
	}
	if err := t.CheckShape(); err != nil {
		return err
	}
	needed := []string{"bigquery.tables.updateData", "bigquery.tables.update", "bigquery.tables.getData"}
	held, err := s.client.Permitted(ctx, r, needed...)
	if lacking := slices.DeleteFunc(slices.Clone(needed), func(p string) bool { return slices.Contains(held, p) }); err == nil && len(lacking) > 0 {
		return fmt.Errorf("%q are lacking; %s", lacking, editorAdvice)
	}
	return err
}

// advise adds to an error what mends it, if that is a right.
func advise(err error, advice string) error {
	if rest.HasReason(err, rest.AccessDenied) {
		return fmt.Errorf("%s: %w", advice, err)
	}
	return err
}
