package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people/peopletest"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/testbed"
)

var peopleBenchmarks = []benchmark{
	{"people", "the docs' funnel through activity, beside the same query by coalesce, on 10 million events in DuckDB", peopleFunnel},
}

// peopleFunnel times DuckDB from start to exit, on all cores. The query by coalesce reads events as they
// are, with repeats and bots.
func peopleFunnel(b *B) {
	const rounds, visitsADay = 3, 57_000
	h := testbed.NewHotpath(b, sinkSettings(`url: "file://events", format: parquet`))
	month, events := writeMonth(b, filepath.Join(h.Command.Dir, "events"), visitsADay)
	right := month.Funnel()
	b.Logf("%d events, whose funnel is %s", events, right)

	views := h.CLI("sql", "--people").Output(b)
	page, err := os.ReadFile(testbed.Path("docs/people.md"))
	testbed.Must(b, err)
	funnel := string(regexp.MustCompile("(?s)```sql\n(.*?)```").FindSubmatch(page)[1])
	byCoalesce := strings.NewReplacer("personId AS", "coalesce(userId, anonymousId) AS", "FROM activity", "FROM events").Replace(funnel)

	seconds := func(b *B, name, sql string) (float64, string) {
		started := time.Now()
		answer := strings.ReplaceAll(strings.TrimSpace(duckDBCommand(b, views+sql).Output(b)), ",", "\t")
		took := time.Since(started).Seconds()
		b.Logf("%-9s %5.2f s  %s", name, took, answer)
		return took, answer
	}
	ratio := medianRatio(b, rounds, func(b *B) float64 {
		took, answer := seconds(b, "activity", funnel)
		if answer != right {
			b.Fatalf("the funnel through activity is wrong")
		}
		return took
	}, func(b *B) float64 {
		took, _ := seconds(b, "coalesce", byCoalesce)
		return took
	})
	saved := filepath.Join(b.TempDir(), "identities.parquet")
	duckDBCommand(b, fmt.Sprintf("%s COPY identities TO '%s'", views, saved)).Output(b)
	seconds(b, "saved", fmt.Sprintf("CREATE OR REPLACE VIEW identities AS FROM '%s'; %s", saved, funnel))
	b.Logf("activity takes %.2fx the time of coalesce (median of %d rounds; the aim is at most 4x)", ratio, rounds)
}

// writeMonth makes an archive with the sink's own encoder, in files of about a day's events.
func writeMonth(b *B, root string, visitsADay int) (month *peopletest.Month, events int) {
	const eventsInFile = 330_000
	var encoder archive.Encoder
	finish := func() {}
	month = peopletest.NewMonth(1, visitsADay, func(e peopletest.Event) {
		if events%eventsInFile == 0 {
			finish()
			dir := filepath.Join(root, archive.Partition(peopletest.Start.AddDate(0, 0, events/eventsInFile)))
			testbed.Must(b, os.MkdirAll(dir, 0o755))
			file, err := os.Create(filepath.Join(dir, "events.parquet"))
			testbed.Must(b, err)
			buffered := bufio.NewWriter(file)
			encoder = archive.Parquet.NewEncoder(buffered)
			finish = func() { testbed.Must(b, errors.Join(encoder.Close(), buffered.Flush(), file.Close())) }
		}
		testbed.Must(b, encoder.Add(event.Line(e.Line)))
		events++
	})
	finish()
	return month, events
}
