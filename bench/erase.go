package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// timeErasure returns the receipt too.
func timeErasure(b *B, h *testbed.Hotpath, args ...string) (time.Duration, gjson.Result) {
	command := h.CLI(append([]string{"erase", "--json"}, args...)...)
	command.Patience = 5 * time.Minute
	started := time.Now()
	output := command.Output(b)
	return time.Since(started), gjson.Parse(output[strings.Index(output, "{"):])
}

// compareSizes fails if ten times the size takes much more than ten times as long.
func compareSizes(b *B, what string, large int, measure func(size int) time.Duration) {
	small, big := measure(large/10), measure(large)
	ratio := big.Seconds() / small.Seconds()
	b.Logf("%s: %.2f s for %d, and %.2f s for %d: %.1fx", what, small.Seconds(), large/10, big.Seconds(), large, ratio)
	if ratio > 15 {
		b.Fatalf("the time grows faster than the size")
	}
}

func eraseGrowth(b *B) {
	server := testbed.StartPostgres(b)
	compareSizes(b, "ids in Postgres, with 2 rows to every 5", 500_000, func(ids int) time.Duration {
		db, rows := server.NewDatabase(b), ids*2/5
		h := testbed.NewHotpath(b, sinkSettings(`url: "`+db.URL+`"`))
		// Every tenth row is a leaver's.
		db.Query(fmt.Sprintf(`CREATE SCHEMA web; CREATE TABLE web.pages AS
			SELECT n::text AS id, now() AS received_at, now() AS timestamp, 'device-' || n AS anonymous_id,
				CASE n %% 10 WHEN 0 THEN 'leaver-' ELSE 'stayer-' END || n AS user_id FROM generate_series(1, %d) n`, rows))
		took, receipt := timeErasure(b, h, "--from", numberedIDs(b, "leaver-", ids))
		if receipt.Get(`places.#(kind="sink").events`).Int() != int64(rows/10) {
			b.Fatalf("the erasure missed rows: %s", receipt)
		}
		return took
	})
	compareSizes(b, "devices of one user, erased twice", 80_000, func(devices int) time.Duration {
		var history strings.Builder
		for i := range devices {
			fmt.Fprintf(&history, `{"type":"page","userId":"leaver","anonymousId":"%036x","timestamp":"2026-03-01T12:00:00Z"}`+"\n", i+1)
		}
		h := testbed.NewHotpath(b, "ingest: {}")
		h.CLI("import", "--sink", "archive", testbed.WriteFile(b, b.TempDir(), "history.jsonl", history.String())).Output(b)
		first, _ := timeErasure(b, h, "--user", "leaver")
		second, receipt := timeErasure(b, h, "--user", "leaver")
		if receipt.Get("devices").Int() != int64(devices) {
			b.Fatalf("the erasure missed devices: %s", receipt)
		}
		return first + second
	})
}

func eraseMemory(b *B) {
	const ids, limit = 1_000_000, 256e6
	settings := sinkSettings(`url: "file://` + b.TempDir() + `"`)
	erasing, other := testbed.StartHotpath(b, settings), testbed.StartHotpath(b, settings)
	// The second run merges a million ids into as many.
	file := numberedIDs(b, "3f2c9a1e-7b4d-4c8a-9e6f-leaver", ids)
	for run := range 2 {
		took, _ := timeErasure(b, erasing, "--from", file)
		b.Logf("run %d took %.1f s", run+1, took.Seconds())
	}
	other.WaitFor("the list", func() bool { return strings.Count(other.Output(), "by the sink's copy") >= 2 })
	for name, h := range map[string]*testbed.Hotpath{"the node that erased": erasing, "the other node": other} {
		_, peak := h.Memory()
		b.Logf("%s: peak %d MB", name, peak/1e6)
		if peak > limit {
			b.Fatalf("that is over %d MB", int64(limit/1e6))
		}
	}
}
