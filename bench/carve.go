package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

var carveBenchmarks = []benchmark{
	{"carve-count", "10,000,000 draws, 20 times a second: Go, and Express calling Go, against Node", carveCount},
	{"carve-overload", "the pool's throughput at ten times its capacity, and /ping meanwhile", carveOverload},
	{"carve-proxy", "requests a second through the proxy, beside nginx and Caddy", carveProxy},
	{"carve-tracing", "requests a second through the proxy with tracing at 1% and 100%, against off", carveTracing},
	{"carve-shadow", "users' p99 with a hung candidate shadowed at 100%", carveShadow},
}

// countFlags make `hotpath bench` ask for 10,000,000 draws.
var countFlags = []string{"--body", `{"times":10000000}`, "--header", "Content-Type: application/json"}

// carveLoad starts `hotpath bench` on the given cores, and returns a function that waits for its result.
func carveLoad(b *B, cpus, url string, flags ...string) (wait func() gjson.Result) {
	p := testbed.Command{Args: append([]string{testbed.Build(b, "examples/count"), "bench", "--json", url}, flags...), CPUs: cpus}.Start(b)
	return func() gjson.Result {
		if p.Wait() != 0 {
			b.Fatalf("the load failed:\n%s", p.Output())
		}
		return gjson.Get(p.Output(), "targets.0")
	}
}

// carveCount pins nothing, since using every core is the pool's job. The load is too light to matter.
func carveCount(b *B) {
	service := testbed.NewCount(b, "").Start()
	alone, calling := testbed.StartMonolith(b), testbed.StartMonolith(b, "CARVED_URL="+service.URL)
	measure := func(name, url string, flags ...string) float64 {
		r := carveLoad(b, "", url, append(flags, countFlags...)...)()
		b.Logf("%-28s p50 %8.1f ms  p99 %8.1f ms  %3d ok  %3d failed", name, r.Get("latency_ms.p50").Float(), r.Get("latency_ms.p99").Float(), r.Get("ok").Int(), r.Get("failed").Int())
		return r.Get("latency_ms.p50").Float()
	}
	arrivals := []string{"--rate", "20", "--duration", "10s", "--timeout", "15s"}
	unloaded := measure("Node, one at a time", alone+"/Count", "--connections", "1", "--duration", "3s")
	direct := measure("Go, 20 a second", service.URL+testbed.CountMethod, arrivals...)
	through := measure("Express and Go, 20 a second", calling+"/Count", arrivals...)
	measure("Node, 20 a second", alone+"/Count", arrivals...)
	b.Logf("median below unloaded Node: %.1fx direct, %.1fx through Express", unloaded/direct, unloaded/through)
}

// carveOverload gives the server one core, so that the load's own CPU is not counted against it.
func carveOverload(b *B) {
	var capacity float64
	unloaded := func(b *B) float64 {
		capacity = countThroughput(b, "--connections", "4")
		return capacity
	}
	for _, callers := range []struct{ name, flag, value string }{
		{"wait", "--timeout", "20s"}, {"send a 500 ms deadline", "--header", "X-Timeout-Ms: 500"}, {"hang up after 500 ms", "--timeout", "500ms"},
	} {
		const rounds = 7
		overloaded := func(b *B) float64 {
			return countThroughput(b, "--rate", fmt.Sprintf("%.0f", 10*capacity), callers.flag, callers.value)
		}
		b.Logf("%.0f%% kept when callers %s (median of %d rounds)", 100/medianRatio(b, rounds, unloaded, overloaded), callers.name, rounds)
	}
}

// countThroughput has a new server count its jobs over a window within the load, which leaves out
// filling and draining the queue.
func countThroughput(b *B, flags ...string) float64 {
	service := testbed.NewCount(b, "")
	service.Command.CPUs = serverCPU
	carveLoad(b, loadCPU, service.Start().URL+testbed.CountMethod, slices.Concat(flags, countFlags, []string{"--duration", "10s"})...)
	time.Sleep(time.Second)
	const answered = `hotpath_http_requests_total{code="200",route="/twirp`
	before, start := service.Metric(answered), time.Now()
	var pings []time.Duration
	for ; time.Since(start) < 2*time.Second; time.Sleep(20 * time.Millisecond) {
		sent := time.Now()
		testbed.Do(b, http.MethodGet, service.URL+"/ping", "")
		pings = append(pings, time.Since(sent).Round(10*time.Microsecond))
	}
	rate := (service.Metric(answered) - before) / time.Since(start).Seconds()
	b.Logf("%-45s %6.1f jobs/s   /ping p50 %v, p99 %v", strings.Join(flags, " "), rate, quantile(pings, 0.5), quantile(pings, 0.99))
	return rate
}
