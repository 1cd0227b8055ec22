package bigquery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

// A survey has the tables of some datasets, in order.
type survey struct {
	tables []*table
	// skipped names those that are not Segment's.
	skipped []string
}

// survey passes over a dataset that is not there, and over views.
func (s *Sink) survey(ctx context.Context, datasets []string, wanted func(name string) bool) (found survey, err error) {
	var mu sync.Mutex
	for _, name := range datasets {
		d, err := s.client.Dataset(ctx, name)
		if rest.IsNotFound(err) {
			continue
		}
		if err != nil {
			return found, err
		}
		types, err := s.client.Tables(ctx, name)
		if err != nil {
			return found, err
		}
		maps.DeleteFunc(types, func(name, typ string) bool { return typ == rest.ViewType || !wanted(name) })
		err = forEach(ctx, maxCalls, slices.Collect(maps.Keys(types)), func(ctx context.Context, table string) error {
			t, err := readTable(ctx, s.client, s.client.Reference(name, table), d.Location)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil || !t.Exists:
			case t.CheckShape() != nil:
				found.skipped = append(found.skipped, t.String())
			default:
				found.tables = append(found.tables, t)
			}
			return err
		})
		if err != nil {
			return found, err
		}
	}
	slices.SortFunc(found.tables, func(a, b *table) int { return strings.Compare(a.String(), b.String()) })
	slices.Sort(found.skipped)
	return found, nil
}

func anyTable(string) bool { return true }

// surveyWritten is of all the datasets that the sink writes or may have written.
func (s *Sink) surveyWritten(ctx context.Context, wanted func(name string) bool) (survey, error) {
	own, others, err := s.datasets(ctx)
	if err != nil {
		return survey{}, err
	}
	return s.survey(ctx, slices.Concat(own, others), wanted)
}

// datasets finds, beside those in the settings, the others that Hotpath has loaded, as for a source that has
// since been removed. In each, a fixed table has _extra.
func (s *Sink) datasets(ctx context.Context) (own, others []string, err error) {
	if own, err = s.config.Layout.OwnSchemas(dialect); err != nil {
		return nil, nil, err
	}
	all, err := s.client.Datasets(ctx)
	if err != nil {
		return nil, nil, err
	}
	var mu sync.Mutex
	all = slices.DeleteFunc(all, func(name string) bool { return slices.Contains(own, name) || name == listDataset })
	err = forEach(ctx, maxCalls, all, func(ctx context.Context, name string) error {
		found, err := s.survey(ctx, []string{name}, warehouse.IsFixed)
		if rest.HasReason(err, rest.AccessDenied) { // Then this login has not written it.
			return nil
		}
		if slices.ContainsFunc(found.tables, func(t *table) bool { return t.Columns[warehouse.ExtraColumn] != nil }) {
			mu.Lock()
			defer mu.Unlock()
			others = append(others, name)
		}
		return err
	})
	slices.Sort(others)
	return own, others, err
}

// each visits the tables that are chosen, several at a time.
func (s survey) each(ctx context.Context, chosen func(*table) bool, visit func(context.Context, *table) error) error {
	return forEach(ctx, maxCalls, s.tables, func(ctx context.Context, t *table) error {
		if !chosen(t) {
			return nil
		}
		if err := visit(ctx, t); err != nil {
			return fmt.Errorf("cannot go through %s: %w", t, err)
		}
		return nil
	})
}

func (s survey) find(dataset, name string) *table {
	for _, t := range s.tables {
		if t.Schema == dataset && t.Name == name {
			return t
		}
	}
	return nil
}

func hasEvents(t *table) bool { return !t.IsProfile() }

// inChunks cuts ids, as a warehouse stores them, into lists that each fit a query.
func inChunks(ids []string) (chunks [][]string) {
	size := maxAskedSize
	for _, id := range ids {
		if size >= maxAskedSize {
			chunks, size = append(chunks, nil), 0
		}
		chunks[len(chunks)-1] = append(chunks[len(chunks)-1], warehouse.StoredText(id))
		size += len(id) + len(`{"value":""},`)
	}
	return chunks
}

// amongSQL is true for a row in which one of the ids under these keys is in the parameter list. It is "" if the
// table has none of them. wrap, if set, makes an expression of each id.
func (t *table) amongSQL(list string, wrap func(id string) string, keys ...string) string {
	var conditions []string
	for _, key := range keys {
		id := t.idSQL(key)
		if id == nullText {
			continue
		}
		if wrap != nil {
			id = wrap(id)
		}
		conditions = append(conditions, fmt.Sprintf("%s IN UNNEST(@%s)", id, list))
	}
	return strings.Join(conditions, " OR ")
}
