package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/sink/warehouse"
	"hotpath/internal/platform/route"
)

// usersAtOnce is how many rows of users are in memory together.
const usersAtOnce = 250

// mergeUsers brings users up to date with the plan's identifies. It reads, merges and writes, so nodes
// take turns.
func (l *load) mergeUsers(ctx context.Context, t *warehouse.Table) error {
	if err := l.db.lock(ctx, t.String()); err != nil {
		return err
	}
	for ids := range slices.Chunk(l.plan.UserIDs(), usersAtOnce) {
		stored, err := l.db.readUsers(ctx, t, ids)
		if err != nil {
			return err
		}
		merge := l.plan.MergeUsers(ids, stored, l.inserted)
		l.extras += merge.Extras
		if err := l.db.copyRows(ctx, merge.Added, merge.Added.Rows); err != nil {
			return err
		}
		if err := l.db.updateUsers(ctx, t, merge.Updated); err != nil {
			return err
		}
	}
	return nil
}

// readUsers returns those of the users that are there. Of the traits' columns it reads only the sizes.
func (db *database) readUsers(ctx context.Context, t *warehouse.Table, ids []string) (map[string]*warehouse.User, error) {
	var traits []*warehouse.Column
	var sizesSQL []string
	for _, c := range t.Columns {
		if !t.IsStandard(c.Name) {
			traits = append(traits, c)
			sizesSQL = append(sizesSQL, "coalesce(pg_column_size("+quoted(c.Name)+"), 0)")
		}
	}
	sql := fmt.Sprintf(`
SELECT id, coalesce(floor(extract(epoch FROM received_at) * 1000)::bigint, %d),
	coalesce(_trait_times, '{}')::text, coalesce(_extra, '{}')::text, ARRAY[%s]::int[]
FROM %s WHERE id = ANY ($1::text[])`, time.Time{}.UnixMilli(), strings.Join(sizesSQL, ", "), t)

	var (
		id, timesJSON, extraJSON string
		receivedAt               int64
		sizes                    []int
	)
	users := map[string]*warehouse.User{}
	return users, db.query(ctx, sql, []any{ids}, []any{&id, &receivedAt, &timesJSON, &extraJSON, &sizes}, func() error {
		u, err := warehouse.StoredUser(t, time.UnixMilli(receivedAt), timesJSON, extraJSON)
		if err != nil {
			return err
		}
		for i, c := range traits {
			if sizes[i] > 0 {
				u.NoteStored(c, storedSizeInRow(c.Type.Kind, sizes[i]))
			}
		}
		users[id] = u
		return nil
	})
}

// storedSizeInRow is sizeInRow for a value of which only pg_column_size is known.
func storedSizeInRow(kind warehouse.Kind, size int) int {
	const padding = 7
	if kind != warehouse.Text {
		size += padding
	}
	return min(size, maxInlineSize)
}

// updateUsers sends each user's changes as an object, in which a column goes by its index.
func (db *database) updateUsers(ctx context.Context, t *warehouse.Table, users map[string]map[int]*string) error {
	if len(users) == 0 {
		return nil
	}
	ids := slices.Sorted(maps.Keys(users))
	var assignments, changes []string
	changed := map[int]*string{}
	for _, id := range ids {
		maps.Copy(changed, users[id])
		changes = append(changes, string(route.Marshal(users[id])))
	}
	for _, c := range t.Columns {
		if _, ok := changed[c.Index]; ok {
			const format = "%[1]s = CASE WHEN c.change ? '%[2]d' THEN (c.change ->> '%[2]d')::%[3]s ELSE u.%[1]s END"
			assignments = append(assignments, fmt.Sprintf(format, quoted(c.Name), c.Index, c.Type.Name))
		}
	}
	sql := fmt.Sprintf("UPDATE %s u SET %s FROM unnest($1::text[], $2::jsonb[]) c (id, change) WHERE u.id = c.id", t, strings.Join(assignments, ", "))
	return db.exec(ctx, sql, ids, changes)
}
