package bigquery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink/warehouse"
)

const (
	// groupSize is how much is planned at once. Each group of events with profiles takes a query and a load.
	groupSize, profileGroupSize = 2 << 20, 6 << 20
	// maxStaged is how much compressed rows may take before they are loaded. Those of an ordinary batch take less.
	maxStaged = 3 * maxHeld
	// maxJobs is how many loads are going at once, and maxCalls how many other requests.
	maxJobs, maxCalls = 32, 8
	// maxPlans outdated mean that somebody is at work on the tables, and the batch is better tried later.
	maxPlans = 6
)

// errOutdated means that a table is not as it was planned for, or cannot be made so.
var errOutdated = errors.New("the tables keep changing")

// A writer makes one attempt to store a batch's events for one dataset.
type writer struct {
	*Sink
	batchName string
	events    *sourceEvents
	// refusals outlast a plan, so that the next does without what BigQuery has refused.
	refusals map[string]*refusal

	dataset *dataset
	// staged has the rows that are yet to be loaded, by table.
	staged map[string]*load
	rows   *store
}

func (w *writer) write(ctx context.Context, name string) (err error) {
	defer func() { w.planner.Catalog = nil }() // which has every table's columns
	for range maxPlans {
		if w.dataset, err = w.openDataset(ctx, name, w.refusals); err != nil {
			return err
		}
		w.planner.Catalog = w.dataset
		w.staged, w.rows = map[string]*load{}, new(store)
		if err = w.writeEvents(ctx); err == nil {
			err = w.plan(ctx, w.events.profiled, profileGroupSize, w.mergeProfiles)
		}
		if !errors.Is(err, errOutdated) {
			break
		}
	}
	return err
}

func (w *writer) writeEvents(ctx context.Context) error {
	for _, events := range []*pile{w.events.profiled, w.events.others} {
		if err := w.plan(ctx, events, groupSize, w.stage); err != nil {
			return err
		}
	}
	return w.loadStaged(ctx)
}

// plan gives use the plans for a pile of events, in order.
func (w *writer) plan(ctx context.Context, events *pile, size int, use func(context.Context, *warehouse.Plan) error) error {
	for lines := range events.groups(size) {
		if err := w.planGroup(ctx, lines, use); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) planGroup(ctx context.Context, lines []string, use func(context.Context, *warehouse.Plan) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p, err := w.planner.Prepare(ctx, w.dataset.name, lines)
	if errors.Is(err, warehouse.ErrTooManyRows) {
		return inHalves(lines, func(half []string) error { return w.planGroup(ctx, half, use) })
	}
	if err != nil {
		return err
	}
	defer w.planner.Findings.Add(p)
	return use(ctx, p)
}

func inHalves[T any](all []T, do func(half []T) error) error {
	if err := do(all[:len(all)/2]); err != nil {
		return err
	}
	return do(all[len(all)/2:])
}

func (w *writer) stage(ctx context.Context, p *warehouse.Plan) error {
	stamp := stampAt(time.Now())
	for _, set := range p.Sets() {
		if len(set.Rows) == 0 {
			continue
		}
		name := set.Table.Name
		if w.staged[name] == nil {
			w.staged[name] = &load{writer: w, table: w.dataset.tables[name], rows: w.rows.newPile(), holdsEvents: set.HoldsEvents()}
		}
		w.staged[name].add(stamp, set.Rows)
	}
	if w.rows.packed > maxStaged {
		return w.loadStaged(ctx)
	}
	return nil
}

// stampAt begins a row, in the place of its opening brace.
func stampAt(loadedAt time.Time) []byte {
	return fmt.Appendf(nil, `{"%s":"%s",`, loadedColumn, loadedAt.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func (w *writer) loadStaged(ctx context.Context) error {
	if err := w.dataset.apply(ctx); err != nil {
		return err
	}
	err := forEach(ctx, maxJobs, slices.Sorted(maps.Keys(w.staged)), func(ctx context.Context, name string) error {
		if err := w.staged[name].run(ctx); err != nil {
			return fmt.Errorf("cannot load %s: %w", quoted(name), err)
		}
		return nil
	})
	w.staged, w.rows = map[string]*load{}, new(store)
	return err
}

// forEach works on so many items at once, until one fails.
func forEach[T any](ctx context.Context, atOnce int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
