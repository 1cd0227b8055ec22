package maintain

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icetable"
)

// A retention keeps a branch's snapshots while they are younger than age, and in any case the last few.
type retention struct {
	age   time.Duration
	least int
}

// tablesRetention has Iceberg's own properties and defaults, so that every engine keeps the same.
func tablesRetention(s *icetable.State) retention {
	r := retention{age: 5 * 24 * time.Hour, least: 1}
	if millis, err := strconv.ParseInt(s.Properties["history.expire.max-snapshot-age-ms"], 10, 64); err == nil {
		r.age = durationOf(millis)
	}
	if least, err := strconv.Atoi(s.Properties["history.expire.min-snapshots-to-keep"]); err == nil {
		r.least = least
	}
	return r
}

// durationOf takes the greatest number, which stands for no limit, without overflow.
func durationOf(millis int64) time.Duration {
	return time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// expired returns the snapshots that no branch or tag keeps.
func expired(s *icetable.State, now time.Time) (ids []int64) {
	byID := map[int64]*catalog.Snapshot{}
	for i := range s.Snapshots {
		byID[s.Snapshots[i].ID] = &s.Snapshots[i]
	}
	ageOf := func(snapshot *catalog.Snapshot) time.Duration {
		return now.Sub(time.UnixMilli(snapshot.TimestampMillis))
	}
	usual, kept := tablesRetention(s), map[int64]bool{}
	for _, ref := range s.Refs {
		kept[ref.SnapshotID] = true
		own := retention{cmp.Or(durationOf(ref.MaxSnapshotAgeMillis), usual.age), cmp.Or(ref.MinSnapshots, usual.least)}
		snapshot := byID[ref.SnapshotID]
		for n := 0; ref.Type == "branch" && snapshot != nil && (n < own.least || ageOf(snapshot) < own.age); n++ {
			kept[snapshot.ID] = true
			if snapshot.ParentID == nil {
				break
			}
			snapshot = byID[*snapshot.ParentID]
		}
	}
	for i := range s.Snapshots {
		if snapshot := &s.Snapshots[i]; !kept[snapshot.ID] && ageOf(snapshot) >= usual.age {
			ids = append(ids, snapshot.ID)
		}
	}
	return ids
}
