package main

import (
	"time"

	"hotpath/internal/platform/tracing/tracingtest"
)

// carveTracing loads all its proxies at once, on one core, so that whatever disturbs the machine
// disturbs them alike. The kernel gives each an equal share of the core.
func carveTracing(b *B) {
	const rounds, turn = 9, 2 * time.Second
	origin, collector := startOrigin(b), tracingtest.Start(b)
	start := func(env ...string) string {
		return "http://" + startCarveProxy(b, origin, "routes: [{name: page, match: GET /page, to: /ping}]", env...) + "/page"
	}
	sampling := func(share string) string {
		return start("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG="+share)
	}
	off := start()
	for _, other := range []struct{ name, url string }{{"off too", start()}, {"at 1%", sampling("0.01")}, {"at 100%", sampling("1")}} {
		var ratios []float64
		for range rounds {
			base := make(chan wrkResult, 1)
			go func() { base <- wrk(b, off, proxyConnections, turn) }()
			ours, theirs := wrk(b, other.url, proxyConnections, turn), <-base
			if failed := ours.failed + theirs.failed; failed > 0 {
				b.Fatalf("%d requests failed", failed)
			}
			ratios = append(ratios, float64(ours.ok)/float64(theirs.ok))
		}
		b.Logf("tracing %-8s %.3fx the rate with it off (%.3f to %.3f); %d spans so far", other.name, quantile(ratios, 0.5), quantile(ratios, 0), quantile(ratios, 1), len(collector.Spans()))
	}
}
