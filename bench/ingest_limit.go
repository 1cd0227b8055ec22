package main

import (
	"bytes"
	"os"
	"path/filepath"
	"time"

	"hotpath/internal/testbed"
)

// buildLimit compiles the C server that only appends, syncs and answers.
func buildLimit(b *B) build {
	limit := build{"limit", filepath.Join(b.TempDir(), "limit")}
	testbed.Command{Args: []string{testbed.Tool(b, "cc"), "-O2", "-pthread", "-o", limit.binary, testbed.Path("bench/peers/limit.c")}}.Output(b)
	return limit
}

// besideLimit runs Hotpath and the limit as two builds are run, side by side.
func (s ingestShape) besideLimit(b *B) {
	limit := buildLimit(b)
	hotpathJob := s.intake(plainIngest)(b, limit)
	sideBySide(b, limit, build{"hotpath", newBuild(b)}, 0, func(b *B, side build) job {
		if side != limit {
			return hotpathJob(b, side)
		}
		dir, address := b.TempDir(), testbed.FreeAddress(b)
		server := testbed.Command{Args: []string{limit.binary, testbed.Port(address)}, Dir: dir, CPUs: serverCPU}.Serve(b, address)
		run := func() (*testbed.Process, int) {
			events, _ := s.load(b, side.name, server, "http://"+address)
			return server, events
		}
		return job{run, func(events int) {
			stored, err := os.ReadFile(filepath.Join(dir, "events.jsonl"))
			testbed.Must(b, err)
			if lines := bytes.Count(stored, []byte("\n")); lines*s.perRequest < events {
				b.Fatalf("the limit acknowledged %d events, and stored %d requests", events, lines)
			}
		}}
	})
}

// ingestByConnections has the limit, Hotpath and the --old build, if there is one, take turns at single events.
func ingestByConnections(b *B) {
	const duration, bothCPUs = 2 * time.Second, serverCPU + "," + loadCPU
	limit := buildLimit(b)
	sides := []build{limit, {"hotpath", newBuild(b)}}
	if *oldBinary != "" {
		sides = append(sides, build{"old", absolute(b, *oldBinary)})
	}
	turn := func(b *B, side build, cpus string, connections int) wrkResult {
		address := testbed.FreeAddress(b)
		if side == limit {
			testbed.Command{Args: []string{limit.binary, testbed.Port(address)}, Dir: b.TempDir(), CPUs: cpus}.Serve(b, address)
		} else {
			h := testbed.NewHotpathOf(b, side.binary, plainIngest)
			h.Command.CPUs = cpus
			address = h.Start().Address
		}
		return wrk(b, "http://"+address+singleShape.path, connections, duration, eventLoad(b, 1)...)
	}
	for _, c := range []struct {
		cpus        string
		connections int
	}{{serverCPU, 1}, {serverCPU, 50}, {serverCPU, 500}, {serverCPU, 1000}, {bothCPUs, 1000}} {
		rates, means, tails := map[build][]int{}, map[build][]time.Duration{}, map[build][]time.Duration{}
		for range max(1, *compareRounds) {
			for _, side := range sides {
				r := scoped(b, func(b *B) wrkResult { return turn(b, side, c.cpus, c.connections) })
				rates[side] = append(rates[side], r.ok/int(duration.Seconds()))
				means[side], tails[side] = append(means[side], r.mean), append(tails[side], r.p99)
			}
		}
		for _, side := range sides {
			b.Logf("cores %-3s %4d connections  %-8s %6d events/s  mean %9v  p99 %9v",
				c.cpus, c.connections, side.name, quantile(rates[side], 0.5), quantile(means[side], 0.5), quantile(tails[side], 0.5))
		}
	}
}
