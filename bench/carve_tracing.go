package main

import (
	"fmt"
	"sync"
	"time"

	"hotpath/internal/platform/tracing/tracingtest"
	"hotpath/internal/testbed"
)

// carveTracing loads all its proxies at once, on one core, so that whatever disturbs the machine
// disturbs them alike. They get unequal shares of the core, so each rate is for a second of CPU.
func carveTracing(b *B) {
	const rounds, turn = 9, 4 * time.Second
	origin, collector := startOrigin(b), tracingtest.Start(b)
	start := func(env ...string) (rate func() float64) {
		address := testbed.FreeAddress(b)
		h := testbed.NewHotpath(b, fmt.Sprintf(`carve: {listen: %q, monolith: "http://%s", routes: [{name: page, match: GET /page, to: /ping}]}`, address, origin))
		h.Command.CPUs, h.Command.Env = serverCPU, env
		h.Start()
		return func() float64 {
			before := h.Metric("process_cpu_seconds_total")
			r := wrk(b, "http://"+address+"/page", proxyConnections, turn)
			return float64(r.ok) / (h.Metric("process_cpu_seconds_total") - before)
		}
	}
	sampling := func(share string) func() float64 {
		return start("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG="+share)
	}
	names := []string{"off", "off too", "at 1%", "at 100%"}
	proxies := []func() float64{start(), start(), sampling("0.01"), sampling("1")}
	ratios := make([][]float64, len(proxies))
	for range rounds {
		rates := make([]float64, len(proxies))
		var loads sync.WaitGroup
		for i, rate := range proxies {
			loads.Go(func() { rates[i] = rate() })
		}
		loads.Wait()
		for i := range rates {
			ratios[i] = append(ratios[i], rates[i]/rates[0])
		}
	}
	for i := 1; i < len(names); i++ {
		b.Logf("tracing %-8s %.3fx the rate with it off (%.3f to %.3f)", names[i], quantile(ratios[i], 0.5), quantile(ratios[i], 0), quantile(ratios[i], 1))
	}
	b.Logf("%d spans arrived", len(collector.Spans()))
}
