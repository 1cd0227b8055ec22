package tracing

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/tracing/tracingtest"
)

// caller is a traceparent without its flags.
const caller = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-"

// enable returns a function that stops tracing, and returns the log.
func enable(t *testing.T, variables ...string) (stop func() string, err error) {
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
	var log strings.Builder
	end, err := Enable(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
	return func() string {
		end(t.Context())
		return log.String()
	}, err
}

// proxy goes through the steps of a proxied request, and returns what the next server is told.
func proxy(r *http.Request) (traceparent string) {
	ctx, served := Serve(r.Context(), r, "http")
	served.SetRoute(r.Method, "GET /orders/{id}")
	*r = *r.WithContext(ctx)
	_, check := StartChild(r.Context(), "check")
	check.End()
	Call(r, "next").End()
	served.EndServing(http.StatusOK)
	_, linked := StartLinked(r.Context(), "copy", Current(r.Context()))
	linked.StartCall("within the copy").End()
	linked.End()
	return r.Header.Get("Traceparent")
}

func request() *http.Request { return httptest.NewRequest(http.MethodGet, "/orders/7", nil) }

func TestWithoutACollectorNothingIsDone(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1"
	for _, variables := range [][]string{{"OTEL_SERVICE_NAME=a"}, {endpoint, "OTEL_TRACES_EXPORTER=none"}, {endpoint, "OTEL_SDK_DISABLED=TRUE"}} {
		t.Run(strings.Join(variables, " "), func(t *testing.T) {
			stop, err := enable(t, variables...)
			require.NoError(t, err)
			r := request()
			assert.Zero(t, testing.AllocsPerRun(10, func() { proxy(r) }))
			assert.Empty(t, r.Header)
			assert.Empty(t, stop())
		})
	}
}

func TestAMistakeInTheVariablesIsNamed(t *testing.T) {
	for variable, want := range map[string]string{
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc":    "set it to http/protobuf",
		"OTEL_TRACES_EXPORTER=zipkin":                "only otlp",
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector:4318": "must look like https://",
		"OTEL_EXPORTER_OTLP_HEADERS=key: hush":       "name=value",
		"OTEL_TRACES_SAMPLER=ratio":                  "only always_on",
		"OTEL_TRACES_SAMPLER_ARG=1%":                 "from 0 to 1",
		"OTEL_EXPORTER_OTLP_TIMEOUT=10s":             "milliseconds",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=absent.pem":  "absent.pem",
	} {
		t.Run(variable, func(t *testing.T) {
			_, err := enable(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1", "OTEL_TRACES_SAMPLER=traceidratio", variable)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hush")
			assert.Equal(t, err, Check())
			assert.Nil(t, active.Load())
		})
	}
}

func TestATraceIsKeptWholeWithItsCopyOrNotAtAll(t *testing.T) {
	collector := tracingtest.Start(t)
	stop, err := enable(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL+"/", "OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.5")
	require.NoError(t, err)
	kept := map[string]bool{}
	for range 100 {
		if parts := strings.Split(proxy(request()), "-"); strings.HasSuffix(parts[3], "1") || strings.HasSuffix(parts[3], "3") {
			kept[parts[1]] = true
		}
	}
	stop()

	assert.InDelta(t, 50, len(kept), 30)
	for _, name := range []string{"GET /orders/{id}", "check", "next", "copy", "within the copy"} {
		assert.Len(t, collector.Named(name), len(kept), name)
	}
	for _, s := range collector.Named("GET /orders/{id}") {
		assert.True(t, kept[s.Trace] && s.Parent == "", "%+v", s)
	}
	for _, s := range collector.Named("copy") {
		assert.True(t, kept[s.Link] && !kept[s.Trace] && s.Parent == "" && s.Service == "hotpath", "%+v", s)
	}
}

func TestACallersTraceIsPassedOnWithTheSamplersDecision(t *testing.T) {
	for _, c := range []struct{ sampler, sent, want string }{
		{"", "00", "00"}, {"", "01", "01"}, {"always_on", "00", "01"}, {"always_off", "01", "00"}, {"parentbased_always_off", "01", "01"},
	} {
		stop, err := enable(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+tracingtest.Start(t).URL, "OTEL_TRACES_SAMPLER="+c.sampler)
		require.NoError(t, err)
		in := request()
		in.Header = http.Header{"Traceparent": {caller + c.sent}, "Tracestate": {"a=1", "b=2"}}
		ctx, _ := Serve(in.Context(), in, "http")
		out := request().WithContext(ctx)
		Call(out, "next")
		stop()
		assert.Regexp(t, "^00-0af7651916cd43dd8448eb211c80319c-[0-9a-f]{16}-"+c.want+"$", out.Header.Get("Traceparent"), c)
		assert.Equal(t, "a=1,b=2", out.Header.Get("Tracestate"), c)
	}
}

func TestSpansArriveWithTheirHeadersAfterAnOutage(t *testing.T) {
	collector, refusals := new(tracingtest.Collector), 1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, []string{"Bearer a=b", "gzip"}, []string{r.Header.Get("Authorization"), r.Header.Get("Content-Encoding")})
		if refusals--; refusals >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		collector.ServeHTTP(w, r)
	}))
	defer server.Close()
	stop, err := enable(t, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+server.URL+"/v1/traces", "OTEL_SERVICE_NAME=edge",
		"OTEL_EXPORTER_OTLP_HEADERS=x=1, authorization=Bearer%20a=b", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
	require.NoError(t, err)
	_, span := Start(t.Context(), "work")
	span.End()
	assert.NotContains(t, stop(), "WARN")
	require.Len(t, collector.Spans(), 1)
	assert.Equal(t, "edge", collector.Spans()[0].Service)
}

func TestACollectorThatRefusesIsLogged(t *testing.T) {
	stop, err := enable(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+tracingtest.Start(t).URL+"/hush")
	require.NoError(t, err)
	proxy(request())
	log := stop()
	assert.Contains(t, log, "spans are being lost")
	assert.Contains(t, log, "answered 400")
	assert.NotContains(t, log, "hush")
}

// BenchmarkATraceThatIsNotKept has the calls that carve makes for a request on a route.
func BenchmarkATraceThatIsNotKept(b *testing.B) {
	b.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", tracingtest.Start(b).URL)
	b.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
	b.Setenv("OTEL_TRACES_SAMPLER_ARG", "0")
	stop, err := Enable(b.Context(), slog.New(slog.DiscardHandler))
	require.NoError(b, err)
	defer stop(b.Context())
	for name, header := range map[string]http.Header{"new": {}, "continued": {"Traceparent": {caller + "00"}}} {
		b.Run(name, func(b *testing.B) {
			in, out := request(), request()
			in.Header = header
			for b.Loop() {
				ctx, served := Serve(b.Context(), in, "http")
				Current(ctx).SetRoute(in.Method, "GET /orders/{id}")
				Current(ctx).Set("hotpath.answered_by", "monolith")
				Call(out.WithContext(ctx), "monolith").End()
				Current(ctx).Set("hotpath.answered_by", "monolith")
				served.EndServing(http.StatusOK)
			}
		})
	}
}
