package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"hotpath/internal/testbed"
)

var importBenchmarks = []benchmark{
	{"import-speed", "events a second into a folder, beside intake over HTTP", importSpeed},
	{"import-memory-spread", "peak memory for 10 GB over two years, in no order", history{tenGigabytes, 2 * 365 * 24 * time.Hour, true}.importMemory},
	{"import-memory-hour", "peak memory for 10 GB in one hour", history{tenGigabytes, time.Hour, false}.importMemory},
	{"compact-duckdb", "DuckDB's time for a day of one node's files, before and after compact", compactDuckDB},
}

// tenGigabytes is a count of events.
const tenGigabytes = 15_000_000

var historyStart = time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)

// A history is made-up events as Segment's logs have them.
type history struct {
	events int
	// span is the time over which they were received.
	span     time.Duration
	shuffled bool
}

// writeTo draws on 2,000 events, as the load over HTTP does, and gives each its own id and time.
func (h history) writeTo(w io.Writer) (size int64, err error) {
	rng := rand.New(rand.NewPCG(1, 2))
	var heads, tails []string
	for range 2000 {
		head, tail, _ := strings.Cut(sampleEvent(rng, idSlot), idSlot)
		heads = append(heads, head)
		tails = append(tails, strings.TrimSuffix(tail, "}")+`,"sentAt":"2026-11-03T20:41:55.000Z","receivedAt":"`)
	}
	out := bufio.NewWriterSize(w, 1<<20)
	var line []byte
	for i := range h.events {
		position := i
		if h.shuffled {
			position = rng.IntN(h.events)
		}
		line = append(line[:0], heads[i%len(heads)]...)
		line = fmt.Appendf(line, "%08x", i)
		line = append(line, tails[i%len(tails)]...)
		line = historyStart.Add(h.span/time.Duration(h.events)*time.Duration(position)).Truncate(time.Millisecond).AppendFormat(line, time.RFC3339Nano)
		line = append(line, "\"}\n"...)
		if _, err := out.Write(line); err != nil {
			return size, err
		}
		size += int64(len(line))
	}
	return size, out.Flush()
}

func (h history) save(b *B, name string) string {
	path := filepath.Join(b.TempDir(), name)
	file, err := os.Create(path)
	testbed.Must(b, err)
	defer file.Close()
	if strings.HasSuffix(name, ".gz") {
		packed := gzip.NewWriter(file)
		_, err = h.writeTo(packed)
		testbed.Must(b, err)
		testbed.Must(b, packed.Close())
	} else {
		_, err = h.writeTo(file)
		testbed.Must(b, err)
	}
	testbed.Must(b, file.Sync()) // or the writing would fall in the measurement
	return path
}

// runImport imports a path into a new folder. feed, if not nil, writes the standard input.
func runImport(b *B, path, cpus string, events int, feed func(io.Writer)) (took time.Duration, peak int64, files int) {
	h := testbed.NewHotpath(b, "")
	command := h.CLI("import", "--sink", "archive", path)
	command.CPUs = cpus
	cmd := command.Cmd()
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	stdin, err := cmd.StdinPipe()
	testbed.Must(b, err)

	started := time.Now()
	testbed.Must(b, cmd.Start())
	if feed != nil {
		feed(stdin)
	}
	testbed.Must(b, stdin.Close())
	err = cmd.Wait()
	took = time.Since(started)
	if err != nil || !strings.Contains(output.String(), "wrote "+humanize.Comma(int64(events))+" events") {
		b.Fatalf("the import did not write %d events: %v\n%s", events, err, &output)
	}
	return took, peakMemory(cmd.ProcessState), len(testbed.ArchiveFiles(filepath.Join(h.Command.Dir, "data", "events")))
}

func importSpeed(b *B) {
	const rounds, events = 3, 1_000_000
	inputs := []struct{ about, path string }{
		{"JSON Lines, in order", history{events, 24 * time.Hour, false}.save(b, "day.jsonl")},
		{"gzipped, in no order", history{events, 24 * time.Hour, true}.save(b, "day.jsonl.gz")},
	}
	ratios := map[string][]float64{}
	for range rounds {
		intake := scoped(b, ingestShape{"/v1/batch", 50, 100, sampleEvents}.hotpath)
		for _, input := range inputs {
			for cores, cpus := range map[string]string{"one core": serverCPU, "both cores": serverCPU + "," + loadCPU} {
				rate := scoped(b, func(b *B) float64 {
					took, _, _ := runImport(b, input.path, cpus, events, nil)
					return events / took.Seconds()
				})
				name := input.about + ", " + cores
				b.Logf("import   %8.0f events/s  %s", rate, name)
				ratios[name] = append(ratios[name], rate/intake)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ratios)) {
		b.Logf("%.2fx intake's events a second: %s (median of %d rounds)", quantile(ratios[name], 0.5), name, rounds)
	}
}

func (h history) importMemory(b *B) {
	var size int64
	took, peak, files := runImport(b, "-", "", h.events, func(stdin io.Writer) {
		size, _ = h.writeTo(stdin) // If the import has ended, its output says why.
	})
	b.Logf("%.1f GB: peak %d MB, %d files, %v", float64(size)/1e9, peak/1e6, files, took.Round(time.Second))
}

// peakMemory is the most bytes that an ended process had resident, as Linux reports it.
func peakMemory(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss << 10 }
