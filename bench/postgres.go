package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"hotpath/internal/testbed"
)

var postgresBenchmarks = []benchmark{
	{"deliver-postgres", "events a second from the spool to Postgres, beside bare COPY of the same rows", deliverPostgres},
}

const warehouseEvents = 200_000

// warehouseEvent is one of a mix of 70% tracks under five names, 20% pages, and 10% identifies.
func warehouseEvent(rng *rand.Rand) string {
	const asTrack = `"type":"track","event":"Article Read"`
	event := distinctEvent(rng)
	switch n := rng.IntN(100); {
	case n < 10:
		return strings.NewReplacer(asTrack, `"type":"identify"`, `"properties"`, `"traits"`).Replace(event)
	case n < 30:
		return strings.Replace(event, asTrack, `"type":"page","name":"Article"`, 1)
	default:
		return strings.Replace(event, "Article Read", fmt.Sprint("Article Action ", n%5), 1)
	}
}

func startBenchPostgres(b *B) *testbed.Postgres {
	server := testbed.StartPostgres(b, "fsync=on")
	testbed.Command{Args: []string{"taskset", "-p", "-c", loadCPU, fmt.Sprint(server.PID())}}.Output(b)
	return server
}

// deliverPostgres times Hotpath from its start until it has made and filled the tables. Bare COPY then
// fills the same tables again, in one transaction, from rows that are ready in memory.
func deliverPostgres(b *B) {
	server := startBenchPostgres(b)
	spooled := spoolDistinctEvents(b, testbed.Build(b, "cmd/hotpath"), warehouseEvents, warehouseEvent)
	db := server.NewDatabase(b)

	ours := func(b *B) float64 {
		h := copyData(b, spooled, sinkSettings(`url: "`+db.URL+`"`))
		h.Command.CPUs = serverCPU
		db.Query("DROP SCHEMA IF EXISTS web CASCADE; CHECKPOINT")
		started := time.Now()
		awaitDrained(h.Start())
		rate := warehouseEvents / time.Since(started).Seconds()
		_, peak := h.Memory()
		requireLoaded(b, db)
		b.Logf("hotpath %6.0f events/s, peak %d MB", rate, peak/1e6)
		return rate
	}
	theirs := func(b *B) float64 {
		rate := warehouseEvents / copyAgain(b, db).Seconds()
		requireLoaded(b, db)
		b.Logf("COPY    %6.0f events/s", rate)
		return rate
	}
	b.Logf("%.2fx bare COPY (median of 3 rounds of %d events)", medianRatio(b, 3, ours, theirs), warehouseEvents)
}

func requireLoaded(b *B, db *testbed.Database) {
	count := db.Text("SELECT (SELECT count(*) FROM web.tracks) + (SELECT count(*) FROM web.pages) + (SELECT count(*) FROM web.identifies)")
	if count != fmt.Sprint(warehouseEvents) {
		b.Fatalf("Postgres has %s of %d events", count, warehouseEvents)
	}
}

// copyAgain empties the tables, and returns how long it takes to copy their rows back in.
func copyAgain(b *B, db *testbed.Database) time.Duration {
	ctx := context.Background()
	rows := map[string]*bytes.Buffer{}
	for table := range strings.FieldsSeq(db.Text("SELECT 'web.' || tablename FROM pg_tables WHERE schemaname = 'web'")) {
		rows[table] = new(bytes.Buffer)
		_, err := db.Conn().CopyTo(ctx, rows[table], "COPY "+table+" TO STDOUT")
		testbed.Must(b, err)
		db.Query("TRUNCATE " + table)
	}
	db.Query("CHECKPOINT")

	started := time.Now()
	db.Query("BEGIN")
	for table, data := range rows {
		_, err := db.Conn().CopyFrom(ctx, data, "COPY "+table+" FROM STDIN")
		testbed.Must(b, err)
	}
	db.Query("COMMIT")
	return time.Since(started)
}
