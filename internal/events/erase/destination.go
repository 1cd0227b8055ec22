package erase

import (
	"context"
	"fmt"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink"
)

// A destination is a sink whose receiver can be asked to delete a user.
type destination struct {
	*erasure
	settings  *deliver.Config
	sink      sink.Sink
	requester sink.DeletionRequester
	report    *Report
}

func (*destination) sightings(context.Context, IDSet, func(people.Sighting)) error { return nil }

func (d *destination) remove(ctx context.Context, _ *Selection) error {
	if d.DryRun {
		return nil
	}
	for _, user := range d.users {
		for _, id := range d.SentAs(d.settings, user) {
			if err := d.requester.RequestDeletion(ctx, id); err != nil {
				return fmt.Errorf("asking for a user's deletion: %w", err)
			}
			d.report.Status = Requested
		}
	}
	return nil
}

func (d *destination) close() error {
	d.sink.Close()
	return nil
}
