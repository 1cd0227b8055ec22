package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"hotpath/internal/platform/route"
)

// usersAtOnce is how many rows of users are in memory together.
const usersAtOnce = 250

// mergeUsers brings users up to date with the plan's identifies, of which those in inserted are new.
// It reads, merges and writes, so nodes take turns.
func (l *load) mergeUsers(ctx context.Context, t *table, inserted map[*message]bool) error {
	if err := l.db.lock(ctx, t.String()); err != nil {
		return err
	}
	byUser := map[string][]*message{}
	for _, m := range l.identifies {
		byUser[m.userID] = append(byUser[m.userID], m)
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(byUser)), usersAtOnce) {
		users, err := l.readUsers(ctx, t, ids)
		if err != nil {
			return err
		}
		var added []row
		var changed []*user
		for _, id := range ids {
			u := users[id]
			for _, m := range byUser[id] {
				u.merge(t, m, !inserted[m])
			}
			l.extras += u.extras
			l.setStandard(t, u)
			if !u.exists {
				added = append(added, u.row(t))
			} else if u.changed {
				changed = append(changed, u)
			}
		}
		if err := l.db.copyRows(ctx, t, added); err != nil {
			return err
		}
		if err := l.updateUsers(ctx, t, changed); err != nil {
			return err
		}
	}
	return nil
}

// readUsers returns a user for each id. Of the traits' columns it reads only the sizes.
func (l *load) readUsers(ctx context.Context, t *table, ids []string) (map[string]*user, error) {
	users := map[string]*user{}
	for _, id := range ids {
		users[id] = newUser(id)
	}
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
		u := newUser(id)
		users[id] = u
		u.exists = true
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
	times := route.Marshal(traitTimes{traitTimesVersion, u.times})
	cells := []cell{{t.columns[timesColumn], string(times)}}
	cells = appendTime(cells, t.columns["received_at"], u.receivedAt)
	cells = appendTime(cells, t.columns[loadedColumn], l.loadedAt)
	for _, c := range cells {
		u.values[c.column] = &c.text
	}
	u.values[t.columns[extraColumn]] = nil
	if len(u.extra) > 0 {
		u.values[t.columns[extraColumn]] = new(u.extra.String())
	}
}

func (u *user) row(t *table) row {
	r := row{cells: []cell{{t.columns["id"], u.id}}}
	for c, text := range u.values {
		if text != nil {
			r.cells = append(r.cells, cell{c, *text})
		}
	}
	return r
}

// updateUsers sends each user's changes as an object, in which a column goes by a number.
func (l *load) updateUsers(ctx context.Context, t *table, users []*user) error {
	if len(users) == 0 {
		return nil
	}
	keys := map[*column]string{}
	var assignments, ids, changes []string
	for _, u := range users {
		change := map[string]*string{}
		for c, text := range u.values {
			if keys[c] == "" {
				keys[c] = strconv.Itoa(len(keys))
				assignments = append(assignments, fmt.Sprintf(
					"%[1]s = CASE WHEN c.change ? '%[2]s' THEN (c.change ->> '%[2]s')::%[3]s ELSE u.%[1]s END", quoted(c.Name), keys[c], c.Type.SQL))
			}
			change[keys[c]] = text
		}
		ids = append(ids, u.id)
		changes = append(changes, string(route.Marshal(change)))
	}
	sql := fmt.Sprintf("UPDATE %s u SET %s FROM unnest($1::text[], $2::jsonb[]) c (id, change) WHERE u.id = c.id", t, strings.Join(assignments, ", "))
	return l.db.exec(ctx, sql, ids, changes)
}
