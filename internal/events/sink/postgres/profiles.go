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

// A reading is how many profiles are read together, and how large their _trait_times and _extra may each be.
type reading struct{ profiles, maxSize int }

// Nearly all profiles are small. The others are read again, a few at a time. An _extra that is too large
// even then was not made under today's limit, and is left as it is.
var (
	smallProfiles = reading{250, 16 << 10}
	largeProfiles = reading{4, 8 * warehouse.MaxProfileSize}
)

// maxMergeSize is how much is merged before it is written.
const maxMergeSize = 2 << 20

// mergeProfiles brings users or accounts up to date with the plan's events. It reads, merges and writes, so
// nodes take turns.
func (l *load) mergeProfiles(ctx context.Context, set *warehouse.RowSet) error {
	if err := l.db.lock(ctx, set.Table.String()); err != nil {
		return err
	}
	var large []string
	for ids := range slices.Chunk(set.ProfileIDs(), smallProfiles.profiles) {
		stored, err := l.db.readProfiles(ctx, set.Table, ids, smallProfiles.maxSize)
		if err != nil {
			return err
		}
		var small []string
		for _, id := range ids {
			if p := stored[id]; p != nil && (p.Times == "" || p.Extra == "") {
				large = append(large, id)
			} else {
				small = append(small, id)
			}
		}
		if err := l.merge(ctx, set, small, stored); err != nil {
			return err
		}
	}
	for ids := range slices.Chunk(large, largeProfiles.profiles) {
		stored, err := l.db.readProfiles(ctx, set.Table, ids, largeProfiles.maxSize)
		if err != nil {
			return err
		}
		if err := l.merge(ctx, set, ids, stored); err != nil {
			return err
		}
	}
	return nil
}

func (l *load) merge(ctx context.Context, set *warehouse.RowSet, ids []string, stored map[string]*warehouse.StoredProfile) error {
	for len(ids) > 0 {
		merge := l.plan.NewMerge(set)
		for ; len(ids) > 0 && merge.Size < maxMergeSize; ids = ids[1:] {
			if err := merge.Add(ids[0], stored[ids[0]]); err != nil {
				return err
			}
		}
		l.extras += merge.Extras
		if err := l.db.copyRows(ctx, merge.Added, merge.Added.Rows); err != nil {
			return err
		}
		if err := l.db.updateProfiles(ctx, set.Table, merge.Updated); err != nil {
			return err
		}
	}
	return nil
}

// profilesSQL has an OFFSET so that each jsonb is made text only once.
const profilesSQL = `
SELECT id, at, CASE WHEN octet_length(times) <= $2 THEN times ELSE '' END, CASE WHEN octet_length(extra) <= $2 THEN extra ELSE '' END, sizes
FROM (
	SELECT id, coalesce(floor(extract(epoch FROM received_at) * 1000)::bigint, %d),
		coalesce(_trait_times, '{}')::text, coalesce(_extra, '{}')::text, ARRAY[%s]::int[]
	FROM %s WHERE id = ANY ($1::text[]) OFFSET 0
) profiles (id, at, times, extra, sizes)`

// readProfiles returns those that are there, with "" for JSON of over maxSize. Of the traits' columns it
// reads only the sizes.
func (db *database) readProfiles(ctx context.Context, t *warehouse.Table, ids []string, maxSize int) (map[string]*warehouse.StoredProfile, error) {
	var traits []*warehouse.Column
	var sizesSQL []string
	for _, c := range t.Columns {
		if !t.IsStandard(c.Name) {
			traits = append(traits, c)
			sizesSQL = append(sizesSQL, "coalesce(pg_column_size("+quoted(c.Name)+"), 0)")
		}
	}
	sql := fmt.Sprintf(profilesSQL, time.Time{}.UnixMilli(), strings.Join(sizesSQL, ", "), t)

	var (
		id, timesJSON, extraJSON string
		receivedAt               int64
		sizes                    []int
	)
	profiles := map[string]*warehouse.StoredProfile{}
	return profiles, db.query(ctx, sql, []any{ids, maxSize}, []any{&id, &receivedAt, &timesJSON, &extraJSON, &sizes}, func() error {
		p := &warehouse.StoredProfile{ReceivedAt: time.UnixMilli(receivedAt), Times: timesJSON, Extra: extraJSON, Sizes: make([]int, len(t.Columns))}
		for i, c := range traits {
			if sizes[i] > 0 {
				p.Sizes[c.Index] = storedSizeInRow(c.Type.Kind, sizes[i])
			}
		}
		profiles[id] = p
		return nil
	})
}

// profileIDSQL is the expression for a profile's id as it was sent, under that key. A hashed one is in _extra.
func profileIDSQL(t *warehouse.Table, key string) string {
	if t.Columns[warehouse.ExtraColumn] == nil {
		return "id"
	}
	return fmt.Sprintf("CASE WHEN id LIKE '%s%%' THEN coalesce(_extra ->> '%s', id) ELSE id END", warehouse.HashedIDPrefix, key)
}

// storedSizeInRow is sizeInRow for a value of which only pg_column_size is known.
func storedSizeInRow(kind warehouse.Kind, size int) int {
	const padding = 7
	if kind != warehouse.Text {
		size += padding
	}
	return min(size, maxInlineSize)
}

// updateProfiles sends each profile's changes as an object, in which a column goes by its index.
func (db *database) updateProfiles(ctx context.Context, t *warehouse.Table, profiles map[string]map[int]*string) error {
	if len(profiles) == 0 {
		return nil
	}
	ids := slices.Sorted(maps.Keys(profiles))
	var assignments, changes []string
	changed := map[int]*string{}
	for _, id := range ids {
		maps.Copy(changed, profiles[id])
		changes = append(changes, string(route.Marshal(profiles[id])))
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
