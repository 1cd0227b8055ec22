package erase

import (
	"context"
	"fmt"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
)

// Lift lets these ids' events in again from now on, and returns how many of the ids were erased.
func Lift(ctx context.Context, o Options, ids IDs) (lifted int, err error) {
	lists, err := o.openLists(ctx)
	if err != nil {
		return 0, err
	}
	defer lists.close()
	change := lists.List().NewChange(time.Now(), o.Forms)
	for kind, ofKind := range map[erased.Kind][]string{erased.User: ids.Users, erased.Anonymous: ids.Anonymous} {
		for _, id := range people.Distinct(ofKind) {
			if change.Lift(kind, id) {
				lifted++
			}
		}
	}
	if !o.DryRun {
		if _, err := o.spread(ctx, lists, change.List()); err != nil {
			return 0, err
		}
	}
	if err := lists.failures(); err != nil {
		return lifted, fmt.Errorf("other nodes may not learn of the lift; mend this, and run it again: %w", err)
	}
	return lifted, nil
}

// spread merges changes into the node's list, and then into the peers' and the sinks' copies.
func (o *Options) spread(ctx context.Context, lists *lists, changes *erased.List) (Applied, error) {
	if err := lists.Merge(changes); err != nil {
		return Applied{}, err
	}
	applied, err := o.apply(ctx, o.Node.Apply, changes)
	if err == nil {
		o.givePeers(ctx, lists.peers, lists.List())
		lists.push(ctx)
	}
	return applied, err
}

// apply asks again while sinks are busy, for as long as it may wait.
func (o *Options) apply(ctx context.Context, to func(context.Context, *erased.List) (Applied, error), changes *erased.List) (Applied, error) {
	deadline := time.Now().Add(o.Wait)
	for {
		applied, err := to(ctx, changes)
		if err != nil || len(applied.Busy) == 0 || time.Now().After(deadline) {
			return applied, err
		}
		o.Waiting(fmt.Sprintf("the sinks %q, which are writing batches from before", applied.Busy))
	}
}

// Load merges another node's list into this one's and its peers', and waits until no sink can write what it hides.
// It deletes nothing. It returns what the list then has.
func Load(ctx context.Context, o Options, other *erased.List) (erased.Summary, error) {
	applied, err := o.apply(ctx, o.Node.Apply, other)
	if err != nil {
		return erased.Summary{}, err
	}
	if len(applied.Busy) > 0 {
		return erased.Summary{}, fmt.Errorf("the list is loaded, but the sinks %q are still writing batches from before; load it again", applied.Busy)
	}
	list, err := erased.Read(o.DataDir)
	if err != nil {
		return erased.Summary{}, err
	}
	peers := o.meetPeers(ctx, erased.InMemory(list))
	o.givePeers(ctx, peers, list)
	return list.Summary(), peersFailures(peers)
}
