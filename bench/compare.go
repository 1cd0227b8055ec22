package main

import (
	"flag"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hotpath/internal/testbed"
)

var (
	oldBinary     = flag.String("old", "", "the `binary` that the compare benchmarks measure against")
	newBinary     = flag.String("new", "", "the `binary` that they judge, if not this tree's")
	leastRatio    = flag.Float64("least", 0.97, "they fail below this `ratio` of events a CPU-second")
	compareRounds = flag.Uint("rounds", 5, "how many `rounds` they and the ingest benchmarks run")
)

var compareBenchmarks = []benchmark{
	{"compare-intake-single", "two builds at once: one event to a request", compareBuilds(singleShape.intake(plainIngest))},
	{"compare-intake-batch", "two builds at once: batches of 100", compareBuilds(batchShape.intake(plainIngest))},
	{"compare-intake-mixed", "two builds at once: batches with 60 kinds of event", compareBuilds(mixedShape.intake(plainIngest))},
	{"compare-intake-h2", "two builds at once: one event to a request, over HTTP/2", compareBuilds(intakeOverHTTP2)},
	{"compare-intake-rules", "two builds at once: batches under privacy rules", compareBuilds(personalBatchShape.intake(privateIngest))},
	{"compare-drain-archive", "two builds at once: a backlog to a folder, as whole blocks", compareBuilds(drainToArchive(1_000_000, ""))},
	{"compare-drain-filtered", "two builds at once: the same through a filter, event by event", compareBuilds(drainToArchive(300_000, ", filter: {types: [track]}"))},
	{"compare-drain-kafka", "two builds at once: a backlog to Kafka", compareBuilds(drainToKafka)},
	{"compare-drain-postgres", "two builds at once: a backlog to Postgres", compareBuilds(drainToPostgres)},
	{"compare-stream-h1", "two builds at once: updates to 1,000 viewers", compareBuilds(streamUpdates(false))},
	{"compare-stream-h2", "two builds at once: the same over HTTP/2", compareBuilds(streamUpdates(true))},
}

// A build is one side of a comparison.
type build struct{ name, binary string }

// A workload starts what all rounds share, and returns how to get a build ready for one.
type workload func(b *B, old build) func(*B, build) job

// A job is one build's work in one round.
type job struct {
	// run lasts until the build's process has ended.
	run func() (process *testbed.Process, events int)
	// check fails unless that many events have arrived.
	check func(events int)
}

// A speed is in events a second.
type speed struct{ ofCPU, ofClock float64 }

func compareBuilds(work workload) func(*B) {
	return func(b *B) {
		if *oldBinary == "" {
			b.Fatalf("a comparison needs --old BINARY")
		}
		before, after := build{"old", absolute(b, *oldBinary)}, build{"new", newBuild(b)}
		sideBySide(b, before, after, *leastRatio, work(b, before))
	}
}

// sideBySide gives two servers their work at the same time on the same core, so that whatever slows
// the machine slows both. It fails if the second does less than least times as much as the first.
func sideBySide(b *B, before, after build, least float64, prepare func(*B, build) job) {
	var ofCPU, ofClock []float64
	for round := range max(1, *compareRounds) {
		builds := []build{before, after}
		if round%2 == 1 { // Neither is always the first to start.
			slices.Reverse(builds)
		}
		speeds := scoped(b, func(b *B) map[build]speed { return runTogether(b, builds, prepare) })
		ofCPU = append(ofCPU, speeds[after].ofCPU/speeds[before].ofCPU)
		ofClock = append(ofClock, speeds[after].ofClock/speeds[before].ofClock)
	}
	ratio := quantile(ofCPU, 0.5)
	b.Logf("%q has %.2fx the events a CPU-second of %q (%.2f to %.2f), and %.2fx by the clock (medians of %d rounds)",
		after.name, ratio, before.name, slices.Min(ofCPU), slices.Max(ofCPU), quantile(ofClock, 0.5), len(ofCPU))
	if ratio < least {
		b.Fatalf("%q is too slow: %.3fx is below %v", after.name, ratio, least)
	}
}

func newBuild(b *B) string {
	if *newBinary == "" {
		*newBinary = testbed.Build(b, "cmd/hotpath")
	}
	return absolute(b, *newBinary)
}

func absolute(b *B, path string) string {
	path, err := filepath.Abs(path)
	testbed.Must(b, err)
	return path
}

// runTogether prepares and checks the jobs only while none runs, so that neither is disturbed by that.
func runTogether(b *B, builds []build, prepare func(*B, build) job) map[build]speed {
	jobs := make([]job, len(builds))
	for i, side := range builds {
		jobs[i] = prepare(b, side)
	}

	events, measured := make([]int, len(jobs)), make([]speed, len(jobs))
	var running sync.WaitGroup
	started := time.Now()
	for i, j := range jobs {
		running.Go(func() {
			process, count := j.run()
			events[i] = count
			measured[i] = speed{float64(count) / process.CPUTime().Seconds(), float64(count) / time.Since(started).Seconds()}
		})
	}
	running.Wait()
	if b.Failed() {
		return nil
	}

	speeds := map[build]speed{}
	for i, side := range builds {
		jobs[i].check(events[i])
		speeds[side] = measured[i]
		b.Logf("%-8s %8.0f events a CPU-second, %8.0f a second", side.name, measured[i].ofCPU, measured[i].ofClock)
	}
	return speeds
}
