package erase

import (
	"context"
	"maps"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/rewrite"
)

// A database is a sink that deletes events by itself.
type database struct {
	*erasure
	sink   sink.Sink
	eraser sink.Eraser
	report *Report
}

func (e *erasure) openSink(ctx context.Context, settings *deliver.Config, report *Report) error {
	opened, err := settings.Open(ctx, "erase-"+settings.Name, e.Log)
	if err != nil {
		return err
	}
	if asked, ok := opened.(sink.DeletionRequester); ok && asked.CanRequestDeletion() {
		report.Status = Unreachable
		report.cannotReach("what it has been sent, which only the destination can delete; it is asked to by userId, and not for anonymous events")
		e.add(&destination{e, settings, opened, asked, report}, report)
		return nil
	}
	eraser, ok := opened.(sink.Eraser)
	if !ok {
		opened.Close()
		report.Status = Unreachable
		report.cannotReach("what it has been sent, which Hotpath cannot take back; erase the events there")
		return nil
	}
	if leaser, ok := opened.(rewrite.Leaser); ok {
		leaser.LeaseWith(e.leaseOptions(settings))
	}
	e.add(&database{e, opened, eraser, report}, report)
	return nil
}

func (d *database) sightings(ctx context.Context, wanted IDSet, visit func(people.Sighting)) error {
	return d.eraser.Sightings(ctx, wanted.ids, visit)
}

func (d *database) remove(ctx context.Context, s *Selection) error {
	remove := d.eraser.Erase
	if d.DryRun {
		remove = d.eraser.Count
	}
	done, err := remove(ctx, s.forSink())
	maps.DeleteFunc(done.Rows, func(_ string, rows int64) bool { return rows == 0 })
	d.report.Events, d.report.Files, d.report.Rows, d.report.Statement = done.Events, done.Files, done.Rows, done.Statement
	if done.HasHashedUsers {
		d.reportHashes(d.report)
	}
	for _, writer := range done.OtherWriters {
		d.report.addWriter(writer)
	}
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
