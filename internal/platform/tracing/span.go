package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// A Span is one step of a trace. The zero value does nothing.
type Span struct{ span trace.Span }

// Start begins a trace of work that no request has asked for.
func Start(ctx context.Context, name string) (context.Context, Span) {
	t := active.Load()
	if t == nil {
		return ctx, Span{}
	}
	ctx, span := t.deciding.Start(ctx, name, trace.WithNewRoot())
	return ctx, Span{span}
}

// StartLinked begins a trace of its own for work that cause has led to, but does not wait for.
func StartLinked(ctx context.Context, name string, cause Span) (context.Context, Span) {
	t := active.Load()
	if t == nil || cause.span == nil {
		return ctx, Span{}
	}
	ctx, span := t.following.Start(ctx, name, trace.WithNewRoot(), trace.WithLinks(trace.Link{SpanContext: cause.span.SpanContext()}))
	return ctx, Span{span}
}

// StartChild begins a step within the span that ctx has.
func StartChild(ctx context.Context, name string) (context.Context, Span) {
	child := Current(ctx).child(name, trace.SpanKindInternal)
	if child.span != nil {
		ctx = trace.ContextWithSpan(ctx, child.span)
	}
	return ctx, child
}

// Current returns the span that ctx has.
func Current(ctx context.Context) Span {
	if active.Load() == nil {
		return Span{}
	}
	return Span{trace.SpanFromContext(ctx)}
}

// StartCall begins a step within s that waits for another server. It may outlast s.
func (s Span) StartCall(name string) Span { return s.child(name, trace.SpanKindClient) }

// child makes nothing in a trace that is not kept, so such a trace costs the same however long it is.
func (s Span) child(name string, kind trace.SpanKind) Span {
	t := active.Load()
	if t == nil || s.span == nil || !s.span.SpanContext().IsSampled() {
		return Span{}
	}
	_, span := t.following.Start(trace.ContextWithSpan(context.Background(), s.span), name, trace.WithSpanKind(kind))
	return Span{span}
}

// IsRecording reports whether it is worth working out attributes.
func (s Span) IsRecording() bool { return s.span != nil && s.span.IsRecording() }

// Set adds an attribute. Its value must be Hotpath's own word or a setting, and never what a caller sent.
func (s Span) Set(name, value string) {
	if s.IsRecording() {
		s.span.SetAttributes(attribute.String(name, value))
	}
}

// SetInt adds a numeric attribute.
func (s Span) SetInt(name string, value int) {
	if s.IsRecording() {
		s.span.SetAttributes(attribute.Int(name, value))
	}
}

// Fail marks the span as failed, with a word for the kind of failure, such as "timeout".
func (s Span) Fail(kind string) {
	if s.IsRecording() {
		s.Set("error.type", kind)
		s.span.SetStatus(codes.Error, "")
	}
}

// End ends the span.
func (s Span) End() {
	if s.span != nil {
		s.span.End()
	}
}
