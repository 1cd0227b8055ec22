package main

import (
	"fmt"
	"path/filepath"

	"hotpath/internal/testbed"
)

func (s ingestShape) intake(settings string) workload {
	return func(*B, build) func(*B, build) job {
		return func(b *B, side build) job {
			return intakeJob(b, side, settings, func(h *testbed.Hotpath) int {
				events, _ := s.load(b, side.name, h.Process, h.URL)
				return events
			})
		}
	}
}

func intakeOverHTTP2(b *B, _ build) func(*B, build) job {
	shape := newHTTP2Shape(b)
	return func(b *B, side build) job {
		return intakeJob(b, side, shape.cert.Settings()+plainIngest, func(h *testbed.Hotpath) int {
			shape.load(b, side.name, h.Process, h.Address)
			return http2Events
		})
	}
}

// intakeJob starts a server for load, which stops it and returns how many events it acknowledged.
func intakeJob(b *B, side build, settings string, load func(*testbed.Hotpath) int) job {
	h := testbed.NewHotpathOf(b, side.binary, settings)
	h.Command.CPUs = serverCPU
	h.Start()
	return job{
		run:   func() (*testbed.Process, int) { return h.Process, load(h) },
		check: func(events int) { requireArchived(b, filepath.Join(h.Command.Dir, "data", "events"), events) },
	}
}

func drainToArchive(events int, settings string) workload {
	return func(b *B, old build) func(*B, build) job {
		spooled := spoolDistinctEvents(b, old.binary, events, distinctEvent)
		return func(b *B, side build) job {
			dir := b.TempDir()
			sink := `url: "file://` + dir + `"` + settings
			return drainJob(b, side, spooled, events, sink, func(events int) { requireArchived(b, dir, events) })
		}
	}
}

// drainToKafka has each build write its own backlog, since reading the spool's format is much of the work.
func drainToKafka(all *B, _ build) func(*B, build) job {
	const events = 500_000
	broker, topics, backlogs := startBenchKafka(all), 0, map[build]*testbed.Hotpath{}
	return func(b *B, side build) job {
		if backlogs[side] == nil {
			backlogs[side] = spoolDistinctEvents(all, side.binary, events, distinctEvent)
		}
		spooled := backlogs[side]
		topics++
		topic := testbed.CreateTopic(b, broker.Address, fmt.Sprint("round-", topics), benchPartitions, nil)
		return drainJob(b, side, spooled, events, `url: "`+topic.URL()+`"`, func(events int) {
			if got := topic.Count(); got != events {
				b.Fatalf("the %s build delivered %d of %d events", side.name, got, events)
			}
		})
	}
}

func drainToPostgres(b *B, old build) func(*B, build) job {
	server := startBenchPostgres(b)
	spooled := spoolDistinctEvents(b, old.binary, warehouseEvents, warehouseEvent)
	return func(b *B, side build) job {
		db := server.NewDatabase(b)
		return drainJob(b, side, spooled, warehouseEvents, `url: "`+db.URL+`"`, func(int) { requireLoaded(b, db) })
	}
}

// drainJob runs `hotpath drain` on a copy of a data folder that has that many events.
func drainJob(b *B, side build, spooled *testbed.Hotpath, events int, sink string, check func(events int)) job {
	drain := copyData(b, spooled, sinkSettings(sink)).CLI("drain")
	drain.Args[0], drain.CPUs = side.binary, serverCPU
	run := func() (*testbed.Process, int) {
		process := drain.Start(b)
		if status := process.Wait(); status != 0 {
			b.Fatalf("the %s build's drain exited with %d", side.name, status)
		}
		return process, events
	}
	return job{run, check}
}

// streamUpdates counts each update that a viewer gets as an event.
func streamUpdates(http2 bool) workload {
	const viewers, updates = 1000, 60
	return func(b *B, _ build) func(*B, build) job {
		pinToLoadCPU(b)
		return func(b *B, side build) job {
			server, process := startLiveBuild(b, side.binary, http2)
			audience := gatherCrowd(b, server, viewers, "", http2)
			run := func() (*testbed.Process, int) {
				for seed := range uint64(updates) {
					server.publish(newElection(smallElection, 1+seed))
					audience.wait()
				}
				process.Kill() // A stop would send each viewer one event more.
				return process, viewers * updates
			}
			return job{run, func(int) {}} // Each update was awaited.
		}
	}
}
