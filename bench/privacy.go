package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/testbed"
)

var privacyBenchmarks = []benchmark{
	{"privacy-batch", "intake in batches with two $.. rules, a masked IP and 100,000 erased ids, beside none", personalBatchShape.compareRules},
	{"privacy-single", "the same with one event to a request", ingestShape{"/v1/track", 1000, 1, personalEvents}.compareRules},
	{"privacy-erase", "erasing 1,000 users from 1 GB of archived events, beside zcat | gzip -1", eraseSpeed},
	{"privacy-erase-growth", "erasing ten times the ids from ten times the rows in Postgres, and ten times the devices", eraseGrowth},
	{"privacy-erase-memory", "the memory of two servers while a million ids are erased", eraseMemory},
}

const privateIngest = "ingest: {sources: [{name: web, write_key: bench}], privacy: {drop: [$..password], hash: [$..email], hash_key: k, ip: mask}}"

var personalBatchShape = ingestShape{"/v1/batch", 50, 100, personalEvents}

func personalEvents() []string { return madePersonal(sampleEvents()) }

// madePersonal gives each event an address to mask and an e-mail address to hash, and one in ten a password to drop.
func madePersonal(events []string) []string {
	for i := range events {
		private := fmt.Sprintf(`"context":{"ip":"198.51.%d.%d","traits":{"email":"Reader-%d@example.com"},`, i%200, i%250, i*7919)
		events[i] = strings.Replace(events[i], `"context":{`, private, 1)
		if i%10 == 0 {
			events[i] = strings.Replace(events[i], `"properties":{`, `"properties":{"password":"hunter2",`, 1)
		}
	}
	return events
}

func numberedIDs(b *B, prefix string, n int) (file string) {
	var ids strings.Builder
	for i := range n {
		fmt.Fprintf(&ids, "%s%d\n", prefix, i)
	}
	return testbed.WriteFile(b, b.TempDir(), "ids.txt", ids.String())
}

func (s ingestShape) compareRules(b *B) {
	const rounds = 5
	maker := testbed.NewHotpath(b, privateIngest)
	list := filepath.Join(b.TempDir(), "list.json")
	maker.CLI("erase", "--from", numberedIDs(b, "leaver-", 100_000)).Output(b)
	maker.CLI("erase", "--export", list).Output(b)

	measure := func(b *B, name string, h *testbed.Hotpath) float64 {
		h.Command.CPUs = serverCPU
		_, rate := s.load(b, name, h.Start().Process, h.URL)
		return rate
	}
	plain := func(b *B) float64 { return measure(b, "no rules", testbed.NewHotpath(b, plainIngest)) }
	private := func(b *B) float64 {
		h := testbed.NewHotpath(b, privateIngest)
		h.CLI("erase", "--load", list).Output(b)
		rate := measure(b, "rules", h)
		file, err := os.ReadFile(testbed.ArchiveFiles(filepath.Join(h.Command.Dir, "data", "events"))[0])
		testbed.Must(b, err)
		if line := testbed.GzipLines(b, file)[0]; strings.Contains(line, "@example.com") {
			b.Fatalf("the rules were not applied to %s", line)
		}
		return rate
	}
	b.Logf("%.2fx the events a second with no rules (median of %d rounds)", medianRatio(b, rounds, private, plain), rounds)
}

// writeArchive makes a gigabyte of events, and plants 20 for each leaver in nine of every ten files.
// It returns the files that have none.
func writeArchive(b *B, dir string, leavers int) (untouched []string) {
	const files, fileSize, eventsEach = 100, 10_000_000, 20
	rng := rand.New(rand.NewPCG(1, 2))
	planted := 0
	for i := range files {
		at := historyStart.Add(time.Duration(i) * 15 * time.Minute)
		var file bytes.Buffer
		encoder := archive.JSONLines.NewEncoder(&file)
		hasLeavers := i%10 != 0
		for size, n := 0, 0; size < fileSize; n++ {
			line := strings.TrimSuffix(sampleEvent(rng, fmt.Sprintf("%08x", rng.Uint32())), "}")
			line += `,"receivedAt":"` + at.Format("2006-01-02T15:04:05.000Z") + `","sourceName":"web"}`
			if hasLeavers && n%60 == 0 && planted < leavers*eventsEach {
				line = strings.Replace(line, gjson.Get(line, "userId").Str, fmt.Sprint("leaver-", planted%leavers), 1)
				planted++
			}
			testbed.Must(b, encoder.Add([]byte(line)))
			size += len(line) + 1
		}
		testbed.Must(b, encoder.Close())
		name := fmt.Sprintf("%s%s-benchnode000-lake-%012d-%012d.jsonl.gz", archive.Partition(at), at.Format("20060102T150405.000Z"), i, i)
		path := testbed.WriteFile(b, dir, name, file.String())
		if !hasLeavers {
			untouched = append(untouched, path)
		}
	}
	return untouched
}

func eraseSpeed(b *B) {
	const leavers = 1000
	h := testbed.NewHotpath(b, `ingest: {sinks: [{name: lake, url: "file://lake"}]}`)
	dir := filepath.Join(h.Command.Dir, "lake")
	untouched := writeArchive(b, dir, leavers)

	started := time.Now()
	testbed.Command{Args: []string{"bash", "-o", "pipefail", "-c", "zcat dt=*/hour=*/*.gz | gzip -1 >/dev/null"}, Dir: dir}.Output(b)
	theirs := time.Since(started)
	ids := numberedIDs(b, "leaver-", leavers)
	started = time.Now()
	receipt := gjson.Get(h.CLI("erase", "--json", "--from", ids).Output(b), `places.#(name="lake")`)
	ours := time.Since(started)

	left := testbed.ArchiveFiles(dir)
	wasRewritten := func(file string) bool { return !slices.Contains(left, file) }
	if receipt.Get("events").Int() != 20*leavers || slices.ContainsFunc(untouched, wasRewritten) {
		b.Fatalf("the erasure missed events, or rewrote a file that had none: %s", receipt)
	}
	b.Logf("zcat | gzip -1 took %.1f s; erase took %.1f s, and removed %d events from %d of %d files",
		theirs.Seconds(), ours.Seconds(), receipt.Get("events").Int(), receipt.Get("files").Int(), len(left))
	b.Logf("%.2fx the time of zcat | gzip -1", ours.Seconds()/theirs.Seconds())
}
