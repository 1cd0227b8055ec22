package demo

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"hotpath/internal/events/node"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/route"
)

const (
	pastDays = 30
	// releasedAgo is when the app had its latest release. The site's comes as the demo starts.
	releasedAgo = 14 * time.Hour
	// pastLines is how many events of each source are made up, to be counted again and again.
	pastLines = 2000
)

// inventPast gives the catalog a month to compare today's events with. The spool has none of them.
func inventPast(folder node.Folder, now time.Time) error {
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return err
	}
	log := slog.New(slog.DiscardHandler)
	events, err := spool.OpenReadOnly(disk.OS, string(folder), log) // There is no segment there, so it is empty.
	if err != nil {
		return err
	}
	hidesNothing := func(string, jsonpath.Location) bool { return false }
	past, err := catalog.Open(catalog.Options{FS: disk.OS, File: folder.Catalog(), Spool: events, Hides: hidesNothing, Log: log})
	if err != nil {
		return err
	}
	defer past.Close()
	for source, eachHour := range map[string]float64{"web": 400, "mobile": 130} {
		before, after := storedLines(sender{source: source}), storedLines(sender{source: source, isLatest: source == "mobile"})
		for hour := now.AddDate(0, 0, -pastDays); hour.Before(now); hour = hour.Add(time.Hour) {
			lines := before
			if now.Sub(hour) <= releasedAgo {
				lines = after
			}
			records := make([]spool.Record, int(eachHour*busyness(hour, now)))
			for i := range records {
				records[i] = spool.Record{Time: hour.UnixMilli(), Data: pick(lines)}
			}
			past.Expect(records)(0)
		}
	}
	return nil
}

// storedLines have as much of the stored form as the catalog reads.
func storedLines(from sender) (lines [][]byte) {
	for range pastLines {
		text := route.Marshal(from.event())
		lines = append(lines, fmt.Appendf(text[:len(text)-1], `,"sourceName":%q}`, from.source))
	}
	return lines
}

// busyness grows towards the election, and is lower at weekends.
func busyness(at, now time.Time) float64 {
	level := (1.4 - 0.6*now.Sub(at).Hours()/24/pastDays) * (0.6 + 0.8*rand.Float64())
	if day := at.UTC().Weekday(); day == time.Saturday || day == time.Sunday {
		return 0.6 * level
	}
	return level
}
