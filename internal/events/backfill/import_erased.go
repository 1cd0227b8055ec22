package backfill

import (
	"context"
	"errors"
	"slices"
	"sync"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink"
)

func (im *importer) readErased() (*erased.List, error) {
	if im.Erased == nil {
		return new(erased.List), nil
	}
	return im.Erased()
}

// followErasures starts from the data folder's list, adds those of the sinks, and watches these until
// stop is called. An archive's is needed now, since only the lease guards what is written there.
func (im *importer) followErasures(ctx context.Context, own *erased.List) (stop func(), err error) {
	if err := im.erasures.Merge(own); err != nil {
		return nil, err
	}
	for _, t := range im.targets {
		if im.DryRun && !t.summary.IsArchive {
			continue
		}
		// Any other sink is asked again, with retries, before it gets a batch.
		if err := t.erased.Look(ctx); err != nil && t.summary.IsArchive {
			return nil, t.explain(err)
		}
		if denial := t.erased.Denial(); denial != nil {
			im.Log.Warn("users who were erased on another machine may come back", "sink", t.summary.Name, "error", denial)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	for _, t := range im.targets {
		if t.erased != nil && !im.DryRun {
			watching.Go(func() { t.erased.Watch(ctx, func() {}) })
		}
	}
	return func() {
		cancel()
		watching.Wait()
	}, nil
}

// adoptErasures makes the chains anew if the list has changed.
func (im *importer) adoptErasures() {
	list := im.erasures.List()
	if list == im.erased {
		return
	}
	im.erased, im.chains = list, sourceChains{make: im.Intake, erased: list}
	for i := range im.targets {
		im.targets[i].chain = im.targets[i].settings.Chain(list)
	}
}

// checkNoErasureSince is for an import that an erasure on this machine neither waited for nor got word to.
func (im *importer) checkNoErasureSince(before *erased.List) error {
	holdsLease := slices.ContainsFunc(im.targets, func(t target) bool { return t.summary.IsArchive })
	isDeaf := slices.ContainsFunc(im.targets, func(t target) bool { return t.erased == nil || t.erased.Denial() != nil })
	if im.DryRun || holdsLease || !isDeaf {
		return nil
	}
	now, err := im.readErased()
	if err == nil && !now.Summary().LastErasure.Equal(before.Summary().LastErasure) {
		return errors.New("users were erased during the import, which may have written their events since; run that `hotpath erase` again")
	}
	return err
}

// errOutdated ends the delivery of a batch that was chosen before an erasure.
var errOutdated = errors.New("the batch is outdated")

// A heldEvent is one of a pending batch. Its file cannot be read again, so its line is kept.
type heldEvent struct {
	at         Place
	receivedAt int64
	from, to   int
}

// deliver chooses the pending events again after each erasure.
func (d *sinkDestination) deliver(ctx context.Context, batch sink.Batch, supervisor send.Supervisor) error {
	for d.sender.Pending() > 0 {
		err := d.sender.Deliver(ctx, batch, supervisor)
		if !errors.Is(err, errOutdated) {
			return err
		}
		if err := d.dropErased(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *sinkDestination) dropErased(ctx context.Context) error {
	unsent, isPartial := d.sender.Unsent()
	slices.Sort(unsent)
	if err := d.reopen(ctx); err != nil {
		return err
	}
	d.chosenUnder = d.erasures.List()
	for seq := range d.held {
		e := &d.held[seq]
		_, isUnsent := slices.BinarySearch(unsent, uint64(seq))
		line := d.lines[e.from:e.to]
		switch {
		case len(line) == 0, isPartial && !isUnsent:
		case d.chosenUnder.Hides(line, e.receivedAt):
			e.to = e.from
			d.summary.Filtered++
		default:
			d.sender.Add(sink.Record{Line: line, Seq: uint64(seq), ReceivedAt: e.receivedAt})
		}
	}
	return nil
}
