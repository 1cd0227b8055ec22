package erase

import (
	"context"
	"fmt"
	"time"

	"hotpath/internal/events/erase/erased"
)

// Lift lets these ids' events in again from now on, and returns how many of the ids were erased.
func Lift(ctx context.Context, o Options, ids IDs) (lifted int, err error) {
	list, err := erased.Read(o.DataDir)
	if err != nil {
		return 0, err
	}
	change := list.NewChange(time.Now(), o.Forms)
	for kind, ofKind := range map[erased.Kind][]string{erased.User: ids.Users, erased.Anonymous: ids.Anonymous} {
		for _, id := range distinct(ofKind) {
			if change.Lift(kind, id) {
				lifted++
			}
		}
	}
	if lifted == 0 || o.DryRun {
		return lifted, nil
	}
	_, err = o.Node.Apply(ctx, change.List())
	return lifted, err
}

// Load merges another node's list into this one's, and waits until no sink can write what it hides.
// It deletes nothing. It returns what the list then has.
func Load(ctx context.Context, o Options, other *erased.List) (erased.Summary, error) {
	applied, err := o.apply(ctx, other)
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
	return list.Summary(), nil
}
