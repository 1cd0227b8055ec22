// Package tracingtest is a collector of spans, for tests and benchmarks.
package tracingtest

import (
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A Span is what a test needs of one. Its ids are in hex.
type Span struct {
	Service, Name     string
	Trace, ID, Parent string
	// Link is the trace that the span is linked to.
	Link       string
	Failed     bool
	Attributes map[string]string
}

// A Collector takes OTLP over HTTP, as protobuf.
type Collector struct {
	URL string

	mu    sync.Mutex
	spans []Span
}

// Start starts a collector that lasts as long as the test.
func Start(t interface{ Cleanup(func()) }) *Collector {
	c := new(Collector)
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Env has the variables that send a process's spans to c, with little delay.
func (c *Collector) Env() []string {
	return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.URL, "OTEL_BSP_SCHEDULE_DELAY=50"}
}

// Spans returns those that have arrived.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Named returns the spans of that name.
func (c *Collector) Named(name string) []Span {
	return slices.DeleteFunc(c.Spans(), func(s Span) bool { return s.Name != name })
}

func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, err := decode(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, process := range data.GetResourceSpans() {
		service := asText(process.GetResource().GetAttributes())["service.name"]
		for _, scope := range process.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				c.spans = append(c.spans, newSpan(service, s))
			}
		}
	}
}

func decode(r *http.Request) (data *otlp.TracesData, err error) {
	if r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" {
		return nil, fmt.Errorf("%s is not OTLP", r.URL)
	}
	source := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		source, err = gzip.NewReader(source)
		if err != nil {
			return nil, err
		}
	}
	body, err := io.ReadAll(source)
	if err != nil {
		return nil, err
	}
	data = new(otlp.TracesData)
	return data, proto.Unmarshal(body, data)
}

func newSpan(service string, s *otlp.Span) Span {
	span := Span{
		Service: service, Name: s.GetName(), Attributes: asText(s.GetAttributes()),
		Trace: hex.EncodeToString(s.GetTraceId()), ID: hex.EncodeToString(s.GetSpanId()), Parent: hex.EncodeToString(s.GetParentSpanId()),
		Failed: s.GetStatus().GetCode() == otlp.Status_STATUS_CODE_ERROR,
	}
	for _, link := range s.GetLinks() {
		span.Link = hex.EncodeToString(link.GetTraceId())
	}
	return span
}

func asText(attributes []*common.KeyValue) map[string]string {
	text := map[string]string{}
	for _, a := range attributes {
		text[a.GetKey()] = a.GetValue().GetStringValue()
		if n, ok := a.GetValue().GetValue().(*common.AnyValue_IntValue); ok {
			text[a.GetKey()] = fmt.Sprint(n.IntValue)
		}
	}
	return text
}
