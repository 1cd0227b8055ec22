package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"time"

	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

// liveRefresh times from before the document is stored until the last viewer has it. Hotpath reads
// only once an hour by itself, so no update comes any other way.
func liveRefresh(b *B) {
	const viewers, updates = 1000, 100
	pinToLoadCPU(b)
	h := startRedisHotpath(b, "results", time.Hour)
	var seed uint64
	nextDocument := func() []byte {
		seed++
		return route.Marshal(newElection(smallElection, seed))
	}
	h.storeAndRefresh("results", nextDocument())
	c := gatherCrowd(b, h.liveServer, viewers, "", false)
	measure := func(way string, update func(string, []byte)) {
		var times []time.Duration
		for range updates {
			document := nextDocument()
			start := time.Now()
			update("results", document)
			c.wait()
			times = append(times, time.Since(start).Round(100*time.Microsecond))
		}
		fmt.Printf("%-8s median %v, p99 %v, at worst %v\n", way, quantile(times, 0.5), quantile(times, 0.99), quantile(times, 1))
	}
	measure("route", h.storeAndRefresh)
	measure("channel", h.storeAndAnnounce)
}

// liveStalled gives each version of a large document a viewer that never reads it.
func liveStalled(b *B) {
	for _, stalled := range []int{0, 59} {
		peak := scoped(b, func(b *B) float64 { return peakWithStalledViewers(b, stalled) })
		fmt.Printf("%2d stalled viewers, max_old_size 256 MiB: %.0f MiB at most\n", stalled, peak/1024)
	}
}

func peakWithStalledViewers(b *B, stalled int) (peakKilobytes float64) {
	const versions, districts = 59, 108_000 // which make 10 MB
	s := startLiveHotpath(b, false)
	arrived := countEvents(openStream(b, s, livePath+"/events?patch=1", false))
	<-arrived
	e := newElection(districts, 1)
	for version := range versions {
		e.Districts[0].Votes["a"]++
		s.publish(e)
		select {
		case <-arrived:
		case <-time.After(testbed.Patience):
			b.Fatalf("an update did not arrive")
		}
		if version < stalled {
			openStream(b, s, livePath+"/events", false)
		}
		_, kilobytes := s.usage(b)
		peakKilobytes = max(peakKilobytes, kilobytes)
	}
	return peakKilobytes
}

// countEvents signals each event that has data, however large.
func countEvents(stream io.Reader) <-chan struct{} {
	arrived := make(chan struct{}, 100)
	go func() {
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, 32<<20)
		for lines.Scan() {
			if bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
				arrived <- struct{}{}
			}
		}
	}()
	return arrived
}
