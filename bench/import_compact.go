package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/testbed"
)

// writeNodesDay fills an archive as a node does that rolls a file every 8 s.
func writeNodesDay(b *B, dir string, format archive.Format, events int) {
	const roll = 8 * time.Second
	const files = int(24 * time.Hour / roll)
	var text bytes.Buffer
	_, err := history{events, 24 * time.Hour, false}.writeTo(&text)
	testbed.Must(b, err)
	perFile := events / files
	for i := range files {
		var file bytes.Buffer
		encoder := format.NewEncoder(&file)
		for range perFile {
			line, _ := text.ReadBytes('\n')
			testbed.Must(b, encoder.Add(append(bytes.TrimSuffix(line, []byte("}\n")), `,"sourceName":"web"}`...)))
		}
		testbed.Must(b, encoder.Close())
		at := historyStart.Add(time.Duration(i) * roll)
		name := fmt.Sprintf("%s-benchnode000-lake-%012d-%012d%s", at.Format("20060102T150405.000Z"), i*perFile, (i+1)*perFile-1, format.Extension())
		folder := filepath.Join(dir, archive.Partition(at))
		testbed.Must(b, os.MkdirAll(folder, 0o750))
		testbed.Must(b, os.WriteFile(filepath.Join(folder, name), file.Bytes(), 0o600))
	}
}

func compactDuckDB(b *B) {
	const events = 540_000
	h := testbed.NewHotpath(b, `ingest: {sinks: [{name: lake, url: "file://lake"}]}`)
	dir := filepath.Join(h.Command.Dir, "lake")
	writeNodesDay(b, dir, archive.JSONLines, events)
	query := h.CLI("sql", "--sink", "lake").Output(b) + "\nSELECT count(*), count(DISTINCT userId) FROM events WHERE dt = '2023-01-01';"

	measure := func(when string) (answer string) {
		var times []time.Duration
		for range 3 {
			started := time.Now()
			answer = testbed.Command{Args: []string{testbed.Tool(b, "duckdb"), "-csv", "-noheader", "-c", "SET autoinstall_known_extensions = false", "-c", query}}.Output(b)
			times = append(times, time.Since(started))
		}
		b.Logf("%-6s %5d files: %v (median of 3)", when, len(testbed.ArchiveFiles(dir)), quantile(times, 0.5).Round(10*time.Millisecond))
		return answer
	}
	before := measure("before")
	started := time.Now()
	h.CLI("compact", "--sink", "lake").Output(b)
	b.Logf("compact took %v", time.Since(started).Round(100*time.Millisecond))
	after := measure("after")
	if after != before || !strings.HasPrefix(after, fmt.Sprint(events, ",")) {
		b.Fatalf("DuckDB answered %q before and %q after", before, after)
	}
}
