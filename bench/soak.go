package main

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"hotpath/internal/testbed"
)

var soakBenchmarks = []benchmark{
	{"soak", "all four parts for ten minutes (or HOTPATH_SOAK, such as 90s), through outages, reloads, an upgrade and an erasure", soak},
}

// A round has one outage of each stand-in. It lasts a minute, or less so that a run has soakMinRounds.
const soakMinRounds, soakSteps = 4, 20

// A soakGauge is something that must not grow. Its value for a round is the lowest that was seen:
// backlogs and bursts come and go, and a leak lifts the floor.
type soakGauge struct {
	name, metric string
	unit         float64
	// It may rise by this share of its early value, plus slack.
	share, slack float64
}

var soakGauges = []soakGauge{
	{"resident MB", "process_resident_memory_bytes", 1e6, 0.1, 10},
	{"heap MB", "go_memstats_heap_alloc_bytes", 1e6, 0.1, 2},
	{"goroutines", "go_goroutines", 1, 0, 10},
	{"descriptors", "process_open_fds", 1, 0, 10},
}

func soak(b *B) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("HOTPATH_SOAK"), "10m"))
	if err != nil || length < time.Minute || length > time.Hour {
		b.Fatalf("HOTPATH_SOAK must be from 1m to 1h, such as 90s")
	}
	round := min(time.Minute, length/soakMinRounds)
	rig := startSoakRig(b)
	rig.WaitFor("the live document", func() bool { return rig.Metric("hotpath_live_stale") == 0 })
	load := startSoakLoad(b, rig)

	fmt.Printf("%8s %18s %8s %8s", "time", "each stand-in", "events", "backlog")
	for _, g := range soakGauges {
		fmt.Printf(" %12s", g.name)
	}
	floors := make([][]float64, len(soakGauges))
	for n := range int(length / round) {
		outage := []linkState{linkRefuses, linkHangs}[n%2]
		lowest := rig.runRound(b, round, outage, load.chores(n))
		fmt.Printf("\n%8v %18s %8d %8.0f", round*time.Duration(n+1), outage, load.events(), rig.Metric("hotpath_sink_backlog_events"))
		for i, value := range lowest {
			floors[i] = append(floors[i], value)
			fmt.Printf(" %12.0f", value)
		}
	}
	fmt.Printf("\nthe server used %.0f%% of a core\n", 100*rig.Metric("process_cpu_seconds_total")/time.Since(rig.upgradedAt).Seconds())
	load.stop()

	faults := slices.Concat(load.faults(), rig.deliveryFaults(load.acked), growthFaults(floors))
	if len(faults) > 0 {
		b.Fatalf("%s", strings.Join(faults, "\n"))
	}
}

// chores are what an operator does in a round, by step. The upgrade is in the first round, so that
// growth is measured on one process. It finds three sinks down. The erasure finds five behind, and the
// input cut off from a topic that has more of the user's events.
func (l *soakLoad) chores(round int) map[int]func() {
	chores := map[int]func(){4: l.rig.reload, 15: l.rig.reload}
	switch round {
	case 0:
		chores[2] = l.upgrade
	case 2:
		chores[9] = l.erase
	}
	return chores
}

func (l *soakLoad) upgrade() {
	l.upgrading.Store(true)
	failure := l.rig.Upgrade()
	if failure != "" {
		l.rig.b.Fatalf("%s", failure)
	}
	l.rig.upgradedAt = time.Now()
	status := l.rig.Wait()
	if status != 0 {
		l.rig.b.Fatalf("the old process exited with %d", status)
	}
	time.AfterFunc(time.Second, func() { l.upgrading.Store(false) }) // Its last viewers have yet to notice.
}

func (l *soakLoad) erase() {
	receipt := l.rig.CLI("erase", "--user", soakLeaver).Output(l.rig.b)
	l.erased.Store(true)
	fmt.Print("\n", receipt)
}

// runRound takes each link down and up again, at times that overlap, and does each step's chore. It
// returns the lowest value of each of soakGauges.
func (r *soakRig) runRound(b *B, length time.Duration, outage linkState, chores map[int]func()) []float64 {
	const outageSteps = 7
	isDown := func(sink string) func() bool {
		return func() bool { return r.Metric(fmt.Sprintf("hotpath_sink_up{sink=%q", sink)) == 0 }
	}
	outages := []struct {
		name  string
		link  *link
		from  int
		fails func() bool
	}{
		{"webhook", r.webhook, 1, isDown("webhook")},
		{"Iceberg catalog", r.iceberg, 1, isDown("iceberg")},
		{"warehouse", r.warehouse, 2, isDown("warehouse")},
		{"broker", r.kafka, 3, isDown("kafka")},
		{"destination", r.destination, 3, isDown("destination")},
		{"live source", r.source, 5, func() bool { return r.Metric("hotpath_live_stale") == 1 }},
		{"input's broker", r.input, 6, func() bool { return r.Metric("hotpath_input_up") == 0 }},
	}
	lowest := slices.Repeat([]float64{math.Inf(1)}, len(soakGauges))
	tick := time.Tick(length / soakSteps)
	for step := range soakSteps {
		for _, o := range outages {
			switch step {
			case o.from:
				o.link.set(outage)
			case o.from + outageSteps:
				r.WaitFor("the server to notice the outage of the "+o.name, o.fails)
				o.link.set(linkUp)
			}
		}
		if chores[step] != nil {
			chores[step]()
		}
		<-tick
		if step == soakSteps-1 {
			for _, o := range outages {
				r.WaitFor("the server to use the "+o.name+" again", func() bool { return !o.fails() })
			}
			testbed.Do(b, http.MethodGet, r.AdminURL+"/debug/pprof/heap?gc=1", "") // so that the heap has no garbage
		}
		for i, g := range soakGauges {
			lowest[i] = min(lowest[i], r.Metric(g.metric)/g.unit)
		}
	}
	return lowest
}

func (l *soakLoad) faults() []string {
	fmt.Printf("%d of %d requests failed\n", len(l.failures), l.requests)
	if len(l.failures) > 0 {
		return []string{fmt.Sprintf("the first to fail was %v", l.failures[0])}
	}
	return nil
}

// growthFaults compares the first third of the rounds with the last. Round one is for filling up.
func growthFaults(floors [][]float64) (faults []string) {
	for i, g := range soakGauges {
		rounds := floors[i][1:]
		third := len(rounds) / 3
		early, late := quantile(rounds[:third], 0.5), quantile(rounds[len(rounds)-third:], 0.5)
		limit := early*(1+g.share) + g.slack
		result := fmt.Sprintf("%s: %.0f early and %.0f late; the limit is %.0f", g.name, early, late, limit)
		fmt.Println(result)
		if late > limit {
			faults = append(faults, result)
		}
	}
	return faults
}
