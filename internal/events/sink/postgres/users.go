package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"hotpath/internal/platform/route"
)

// usersAtOnce is how many rows of users are in memory together.
const usersAtOnce = 250

// mergeUsers brings users up to date with the plan's identifies. It reads, merges and writes, so nodes
// take turns.
func (l *load) mergeUsers(ctx context.Context, t *table) error {
	if err := l.db.lock(ctx, t.String()); err != nil {
		return err
	}
	byUser := map[string][]*identify{}
	for _, i := range l.identifies {
		byUser[i.userID] = append(byUser[i.userID], i)
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(byUser)), usersAtOnce) {
		if err := l.mergeSome(ctx, t, ids, byUser); err != nil {
			return err
		}
	}
	return nil
}

func (l *load) mergeSome(ctx context.Context, t *table, ids []string, byUser map[string][]*identify) error {
	stored, err := l.readUsers(ctx, t, ids)
	if err != nil {
		return err
	}
	added := &rowSet{table: t}
	var changed []*user
	for _, id := range ids {
		u := stored[id]
		if u == nil {
			u = newUser(t, id)
		}
		for _, i := range byUser[id] {
			m, err := l.flattener.flatten(i.line)
			if err != nil {
				return err
			}
			u.merge(t, m, !l.inserted[i])
		}
		l.extras += u.extras
		l.setStandard(t, u)
		if stored[id] == nil {
			added.add(id, u.cells(t))
		} else if u.changed {
			changed = append(changed, u)
		}
	}
	if err := l.db.copyRows(ctx, added, added.rows); err != nil {
		return err
	}
	return l.updateUsers(ctx, t, changed)
}

// readUsers returns those of the users that are there. Of the traits' columns it reads only the sizes.
func (l *load) readUsers(ctx context.Context, t *table, ids []string) (map[string]*user, error) {
	users := map[string]*user{}
	var traits []*column
	var sizesSQL []string
	for _, c := range t.columns {
		if !isStandard(t.standard, c.Name) {
			traits = append(traits, c)
			sizesSQL = append(sizesSQL, "coalesce(pg_column_size("+quoted(c.Name)+"), 0)")
		}
	}
	sql := fmt.Sprintf(`
SELECT id, floor(extract(epoch FROM received_at) * 1000)::bigint, coalesce(_trait_times, '{}')::text, coalesce(_extra, '{}')::text, ARRAY[%s]::int[]
FROM %s WHERE id = ANY ($1::text[])`, strings.Join(sizesSQL, ", "), t)

	var (
		id, timesJSON, extraJSON string
		receivedAt               *int64
		sizes                    []int
	)
	err := l.db.query(ctx, sql, []any{ids}, []any{&id, &receivedAt, &timesJSON, &extraJSON, &sizes}, func() error {
		var stored traitTimes
		if err := json.Unmarshal([]byte(timesJSON), &stored); err != nil || stored.Version > traitTimesVersion {
			return fmt.Errorf("a row's %s was edited, or written by a later release; setting it to NULL lets loading go on", timesColumn)
		}
		u := newUser(t, id)
		users[id] = u
		if receivedAt != nil {
			u.receivedAt = time.UnixMilli(*receivedAt)
		}
		maps.Copy(u.times, stored.Times)
		u.extra = parseExtra(gjson.Parse(extraJSON))
		u.size = len(timesJSON) + len(extraJSON)
		for i, c := range traits {
			u.noteStored(c, sizes[i])
		}
		return nil
	})
	return users, err
}

// noteStored takes account of a column's stored size, which is 0 for NULL. A value with no time of
// its own is one that Segment wrote, and counts as of the row's received_at.
func (u *user) noteStored(c *column, size int) {
	if size == 0 {
		return
	}
	const padding = 7
	if !c.Type.isText() {
		size += padding
	}
	u.setInline(c, min(size, maxInlineSize))
	if _, known := u.times[c.Name]; !known {
		u.times[c.Name] = u.receivedAt.UnixMilli()
	}
}

// setStandard gives the columns that are not traits their values.
func (l *load) setStandard(t *table, u *user) {
	cells := []cell{{column: t.columns[timesColumn], text: u.timesJSON()}}
	cells = appendTime(cells, t.columns["received_at"], formatTime(u.receivedAt))
	cells = appendTime(cells, t.columns[loadedColumn], l.loadedAt)
	u.write(t.columns[extraColumn], cell{})
	if len(u.extra) > 0 {
		cells = append(cells, cell{column: t.columns[extraColumn], text: u.extra.String()})
	}
	for _, c := range cells {
		u.write(c.column, c)
	}
}

func (u *user) cells(t *table) []cell {
	cells := make([]cell, 0, len(u.values))
	for _, value := range u.values {
		if value.cell.column != nil {
			cells = append(cells, value.cell)
		}
	}
	return append(cells, cell{column: t.columns["id"], text: u.id})
}

// updateUsers sends each user's changes as an object, in which a column goes by its index.
func (l *load) updateUsers(ctx context.Context, t *table, users []*user) error {
	if len(users) == 0 {
		return nil
	}
	var assignments, ids, changes []string
	for _, c := range t.columns {
		if slices.ContainsFunc(users, func(u *user) bool { return u.values[c.index].changed }) {
			const format = "%[1]s = CASE WHEN c.change ? '%[2]d' THEN (c.change ->> '%[2]d')::%[3]s ELSE u.%[1]s END"
			assignments = append(assignments, fmt.Sprintf(format, quoted(c.Name), c.index, c.Type.SQL))
		}
	}
	for _, u := range users {
		ids = append(ids, u.id)
		changes = append(changes, string(route.Marshal(u.changes())))
	}
	sql := fmt.Sprintf("UPDATE %s u SET %s FROM unnest($1::text[], $2::jsonb[]) c (id, change) WHERE u.id = c.id", t, strings.Join(assignments, ", "))
	return l.db.exec(ctx, sql, ids, changes)
}

func (u *user) changes() map[int]*string {
	changes := map[int]*string{}
	for i, value := range u.values {
		switch {
		case value.cell.column != nil:
			changes[i] = &u.values[i].cell.text
		case value.changed:
			changes[i] = nil
		}
	}
	return changes
}
