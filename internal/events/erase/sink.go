package erase

import (
	"context"
	"maps"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
)

// A database is a sink that deletes events by itself.
type database struct {
	sink   sink.Sink
	eraser sink.Eraser
	dryRun bool
	report *Report
}

func (e *erasure) openSink(ctx context.Context, settings *deliver.Config, report *Report) error {
	opened, err := settings.Open(ctx, "erase-"+settings.Name, e.Log)
	if err != nil {
		return err
	}
	eraser, ok := opened.(sink.Eraser)
	if !ok {
		opened.Close()
		report.Status = Unreachable
		report.cannotReach("what it has been sent, which Hotpath cannot take back; erase the events there")
		return nil
	}
	e.add(&database{opened, eraser, e.DryRun, report}, report)
	return nil
}

func (d *database) discover(ctx context.Context, users []string, found *devices) error {
	byUser, err := d.eraser.AnonymousIDs(ctx, users)
	found.addAll(byUser)
	return err
}

func (d *database) remove(ctx context.Context, ids IDs) error {
	remove := d.eraser.Erase
	if d.dryRun {
		remove = d.eraser.Count
	}
	done, err := remove(ctx, ids.Users, ids.Anonymous)
	maps.DeleteFunc(done.Rows, func(_ string, rows int64) bool { return rows == 0 })
	d.report.Events, d.report.Rows = done.Events, done.Rows
	if done.Remains != "" {
		d.report.cannotReach("%s", done.Remains)
	}
	for _, table := range done.Skipped {
		d.report.cannotReach("%s, which is not one of the sink's tables", table)
	}
	return err
}

func (d *database) close() error {
	d.sink.Close()
	return nil
}
