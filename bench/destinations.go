package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"hotpath/internal/testbed"
)

var destinationBenchmarks = []benchmark{
	{"destinations-rate", "events a second to Mixpanel's action, beside a bare Node script", destinationsRate},
	{"destinations-lanes", "16 lanes against one, with a receiver that takes 100 ms", destinationsLanes},
}

var actionsPackage = testbed.Path(".tools/actions/node_modules/@segment/action-destinations")

// A vendor takes every request after a delay, and counts the events by their ids.
type vendor struct {
	*httptest.Server
	mu          sync.Mutex
	events      int
	first, last time.Time
}

func startVendor(b *B, delay time.Duration) *vendor {
	v := new(vendor)
	v.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		time.Sleep(delay)
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.first.IsZero() {
			v.first = time.Now().Add(-delay)
		}
		v.events += bytes.Count(body, []byte(`insert_id"`))
		v.last = time.Now()
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"code":200}`)
	}))
	b.Cleanup(v.Close)
	return v
}

// rate is that from a time until the last answer.
func (v *vendor) rate(b *B, name string, since time.Time, atLeast int) float64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.events < atLeast {
		b.Fatalf("%s delivered %d events, and not %d", name, v.events, atLeast)
	}
	rate := float64(v.events) / v.last.Sub(since).Seconds()
	b.Logf("%-8s %7.0f events/s", name, rate)
	return rate
}

func drainToAction(b *B, spooled *testbed.Hotpath, to *vendor, sink string) (started time.Time) {
	settings := strings.Replace(sinkSettings(sink+", endpoint: '"+to.URL+"'"), "{", "{actions_package: '"+actionsPackage+"', ", 1)
	drain := copyData(b, spooled, settings).CLI("drain")
	drain.CPUs = serverCPU // with its child
	started = time.Now()
	drain.Output(b)
	return started
}

// destinationsRate times both from their start. By its first request, the script has mapped a batch for every lane.
func destinationsRate(b *B) {
	const events, lanes, batch = 150_000, 8, 1000
	spooled := spoolDistinctEvents(b, testbed.Build(b, "cmd/hotpath"), events, distinctEvent)
	archiver := copyData(b, spooled, sinkSettings(`url: "file://events"`))
	archiver.CLI("drain").Output(b)
	files := testbed.ArchiveFiles(filepath.Join(archiver.Command.Dir, "events"))
	pinToLoadCPU(b)

	ours := func(b *B) float64 {
		v := startVendor(b, 0)
		started := drainToAction(b, spooled, v, `url: "actions://mixpanel", settings: {projectToken: token, apiSecret: secret}, subscriptions: [{action: trackEvent}]`)
		return v.rate(b, "hotpath", started, events)
	}
	theirs := func(b *B) float64 {
		v := startVendor(b, 0)
		args := []string{"node", testbed.Path("bench/peers/action.mjs"), actionsPackage, v.URL, strconv.Itoa(lanes), strconv.Itoa(batch)}
		started := time.Now()
		testbed.Command{Args: append(args, files...), CPUs: serverCPU}.Output(b)
		return v.rate(b, "node", started, events)
	}
	b.Logf("%.2fx the bare script (median of 3 rounds of %d events)", medianRatio(b, 3, ours, theirs), events)
}

func destinationsLanes(b *B) {
	const events = 2000
	binary := testbed.Build(b, "cmd/hotpath")
	rate := func(lanes int) float64 {
		// One lane would take minutes over them all, so it is given a twentieth.
		spooled := spoolDistinctEvents(b, binary, events, func(rng *rand.Rand) string {
			name := map[bool]string{true: "Sent", false: "Other"}[lanes > 1 || rng.IntN(20) == 0]
			return fmt.Sprintf(`{"type":"track","event":%q,"userId":"user-%d"}`, name, rng.IntN(1000))
		})
		v := startVendor(b, 100*time.Millisecond)
		drainToAction(b, spooled, v, fmt.Sprintf(`url: "actions://amplitude", settings: {apiKey: key, secretKey: secret}, concurrency: %d, filter: {events: [Sent]}`, lanes))
		return v.rate(b, fmt.Sprint(lanes, " lanes"), v.first, events/40)
	}
	b.Logf("16 lanes send %.1fx as fast as one", rate(16)/rate(1))
}
