package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"hotpath/internal/testbed"
)

// soakLeaver is the user who gets erased. The ids of their events start with leaverPrefix, and with
// erasedPrefix if they were sent after the erasure.
const (
	soakLeaver   = "leaver"
	leaverPrefix = "leaver-"
	erasedPrefix = leaverPrefix + "erased-"
)

// discardedPrefix starts the ids of the events that a step discards.
const discardedPrefix = "discarded-"

// A soakSink is what one sink holds at the end.
type soakSink struct {
	name string
	ids  []string
	// isStream means that the sink may get a batch twice, and that an erasure cannot take events back.
	isStream bool
}

// deliveryFaults stops the server once it has caught up, and looks for the events in each sink.
func (r *soakRig) deliveryFaults(acked []string) (faults []string) {
	produced := r.inputTopic.Count()
	r.awaitNone("uncommitted records", func() int { return produced - r.inputTopic.Committed("hotpath") })
	r.awaitNone("undelivered events", func() int { return int(r.Metric("hotpath_sink_backlog_events")) })
	r.StopServing()
	fmt.Printf("the server was reloaded %d times, and upgraded once\n", r.reloads)
	for _, sink := range []soakSink{
		{name: "archive", ids: testbed.MessageIDs(r.Archived())},
		{name: "lake", ids: r.parquetIDs()},
		{name: "warehouse", ids: strings.Fields(r.database.Text("SELECT id FROM web.tracks"))},
		{name: "warehouse, by event", ids: strings.Fields(r.database.Text(`SELECT id FROM web.article_read UNION ALL SELECT id FROM web.left_site`))},
		{name: "iceberg", ids: r.icebergIDs()},
		{name: "webhook", ids: r.posted.received(), isStream: true},
		{name: "destination", ids: r.vendor.received(), isStream: true},
		{name: "kafka", ids: testbed.MessageIDs(r.topic.Lines()), isStream: true},
	} {
		result, ok := sink.account(acked)
		fmt.Println(result)
		if !ok {
			faults = append(faults, result)
		}
	}
	return faults
}

// awaitNone gives up only when the count stops falling, since a busy machine takes long over a backlog.
func (r *soakRig) awaitNone(what string, count func() int) {
	for left := count(); left > 0; left = count() {
		r.WaitFor(fmt.Sprintf("fewer than %d %s", left, what), func() bool {
			time.Sleep(time.Second)
			return count() < left
		})
	}
}

func (s soakSink) account(acked []string) (result string, ok bool) {
	forbidden := leaverPrefix
	if s.isStream {
		forbidden = erasedPrefix
	}
	held := make(map[string]bool, len(s.ids))
	unwanted := 0
	for _, id := range s.ids {
		held[id] = true
		if strings.HasPrefix(id, forbidden) || strings.HasPrefix(id, discardedPrefix) {
			unwanted++
		}
	}
	missing := 0
	for _, id := range acked {
		if !held[id] {
			missing++
		}
	}
	repeats := len(s.ids) - len(held)
	result = fmt.Sprintf("%s: %d of %d acknowledged events are missing, %d are repeats, and %d should have been erased or discarded",
		s.name, missing, len(acked), repeats, unwanted)
	return result, missing == 0 && unwanted == 0 && (s.isStream || repeats == 0)
}

func (r *soakRig) parquetIDs() (ids []string) {
	type row struct {
		ID string `parquet:"messageId,optional"`
	}
	files, err := filepath.Glob(filepath.Join(r.Command.Dir, "data", "lake", "dt=*", "hour=*", "*.parquet"))
	testbed.Must(r.b, err)
	for _, file := range files {
		rows, err := parquet.ReadFile[row](file)
		testbed.Must(r.b, err)
		for _, row := range rows {
			ids = append(ids, row.ID)
		}
	}
	return ids
}

// icebergIDs has pyiceberg read the table.
func (r *soakRig) icebergIDs() []string {
	const script = `import sys
from pyiceberg.catalog.rest import RestCatalog
table = RestCatalog("soak", uri=sys.argv[1]).load_table("analytics.events")
print(*table.scan(selected_fields=("messageId",)).to_arrow()["messageId"].to_pylist())`
	python := testbed.Path(".tools/venv/bin/python")
	return strings.Fields(testbed.Command{Args: []string{python, "-W", "ignore", "-c", script, "http://" + r.catalog.Address}}.Output(r.b))
}
