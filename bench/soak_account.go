package main

import (
	"fmt"
	"path/filepath"
	"strings"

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

// A soakSink is what one sink holds at the end.
type soakSink struct {
	name string
	ids  []string
	// isStream means that the sink may get a batch twice, and that an erasure cannot take events back.
	isStream bool
}

// deliveryFaults stops the server once it has caught up, and looks for the events in each sink.
func (r *soakRig) deliveryFaults(acked []string) (faults []string) {
	r.WaitFor("the sinks to catch up", func() bool { return r.Metric("hotpath_sink_backlog_events") == 0 })
	r.StopServing()
	fmt.Printf("the server was reloaded %d times, and upgraded once\n", r.reloads)
	for _, sink := range []soakSink{
		{name: "archive", ids: testbed.MessageIDs(r.Archived())},
		{name: "lake", ids: r.parquetIDs()},
		{name: "warehouse", ids: strings.Fields(r.database.Text("SELECT id FROM web.tracks"))},
		{name: "warehouse, by event", ids: strings.Fields(r.database.Text(`SELECT id FROM web.article_read UNION ALL SELECT id FROM web.left_site`))},
		{name: "webhook", ids: r.postedIDs(), isStream: true},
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

func (s soakSink) account(acked []string) (result string, ok bool) {
	forbidden := leaverPrefix
	if s.isStream {
		forbidden = erasedPrefix
	}
	held := make(map[string]bool, len(s.ids))
	unerased := 0
	for _, id := range s.ids {
		held[id] = true
		if strings.HasPrefix(id, forbidden) {
			unerased++
		}
	}
	missing := 0
	for _, id := range acked {
		if !held[id] {
			missing++
		}
	}
	repeats := len(s.ids) - len(held)
	result = fmt.Sprintf("%s: %d of %d acknowledged events are missing, %d are repeats, and %d should have been erased",
		s.name, missing, len(acked), repeats, unerased)
	return result, missing == 0 && unerased == 0 && (s.isStream || repeats == 0)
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
