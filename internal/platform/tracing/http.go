package tracing

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"hotpath/internal/platform/route"
)

// Serve begins the span of a request that has come in, within its caller's trace if it names one, and
// tells the access log. ctx is to be the request's. The span is ended with [Span.EndServing].
func Serve(ctx context.Context, r *http.Request, scheme string) (context.Context, Span) {
	t := active.Load()
	if t == nil {
		return ctx, Span{}
	}
	ctx = propagation.TraceContext{}.Extract(ctx, carrier(r.Header))
	caller := trace.SpanContextFromContext(ctx)
	id := caller.TraceID()
	if !id.IsValid() {
		id = newTraceID()
	}
	route.SetNote(ctx, "trace_id", id)

	// The sampler is asked here first, since the SDK does much of a span's work before it asks.
	if t.sampler.ShouldSample(sdk.SamplingParameters{ParentContext: ctx, TraceID: id}).Decision == sdk.Drop {
		return notKept(ctx, caller, id), Span{}
	}
	if !caller.IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, caller.WithTraceID(id)) // With no span id, this is no parent.
	}
	method := knownMethod(r.Method)
	ctx, started := t.deciding.Start(ctx, method, trace.WithSpanKind(trace.SpanKindServer))
	span := Span{started}
	span.Set("http.request.method", method)
	span.Set("url.scheme", scheme)
	span.SetRoute(method, r.Pattern)
	return ctx, span
}

// notKept returns a context whose trace has an id for logs and for the next server, and is not sampled.
func notKept(ctx context.Context, caller trace.SpanContext, id trace.TraceID) context.Context {
	if caller.IsValid() && !caller.IsSampled() {
		return ctx
	}
	return trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: id, SpanID: newSpanID(), TraceFlags: caller.TraceFlags().WithSampled(false), TraceState: caller.TraceState(),
	}))
}

// SetRoute names a span from [Serve] by the pattern that its request has matched, if any.
func (s Span) SetRoute(method, pattern string) {
	if slash := strings.IndexByte(pattern, '/'); slash >= 0 && s.IsRecording() {
		s.span.SetName(knownMethod(method) + " " + pattern[slash:])
		s.Set("http.route", pattern[slash:])
	}
}

// EndServing ends a span from [Serve]. status is 0 if the reply never began.
func (s Span) EndServing(status int) {
	s.SetStatus(status)
	if status >= http.StatusInternalServerError {
		s.Fail(strconv.Itoa(status))
	}
	s.End()
}

// SetStatus adds the status of an HTTP reply.
func (s Span) SetStatus(status int) {
	if status != 0 {
		s.SetInt("http.response.status_code", status)
	}
}

// Call begins the span of a request that is about to go out, and puts the trace in its headers. It does
// that for a trace that is not kept too, so that the next server keeps no part of it either.
func Call(r *http.Request, name string) Span {
	ctx := r.Context()
	parent := Current(ctx)
	if parent.span == nil {
		return Span{}
	}
	span := parent.StartCall(name)
	if span.span != nil {
		ctx = trace.ContextWithSpan(ctx, span.span)
		span.Set("http.request.method", knownMethod(r.Method))
		span.Set("server.address", r.URL.Hostname())
		if port, err := strconv.Atoi(r.URL.Port()); err == nil {
			span.SetInt("server.port", port)
		}
	}
	propagation.TraceContext{}.Inject(ctx, carrier(r.Header))
	return span
}

// LogIDs returns the attributes by which a line about a request is found from other services' logs.
func LogIDs(r *http.Request) []any {
	ids := route.RequestID(r.Header.Get(route.RequestIDHeader))
	if id := trace.SpanContextFromContext(r.Context()).TraceID(); id.IsValid() {
		ids = append(ids, "trace_id", id)
	}
	return ids
}

// A carrier is propagation.HeaderCarrier without the cost of putting a name in capitals for each request.
type carrier http.Header

func (c carrier) Get(name string) string { return strings.Join(c[canonical(name)], ",") }
func (c carrier) Set(name, value string) { c[canonical(name)] = []string{value} }
func (c carrier) Keys() []string         { return propagation.HeaderCarrier(c).Keys() }

func canonical(name string) string {
	switch name {
	case "traceparent":
		return "Traceparent"
	case "tracestate":
		return "Tracestate"
	}
	return http.CanonicalHeaderKey(name)
}

// knownMethod keeps a caller from naming spans.
func knownMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
		return method
	}
	return "_OTHER"
}
