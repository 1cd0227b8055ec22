// Package tracing sends spans to an OpenTelemetry collector, if the usual OTEL_* variables name one.
//
// Those variables are the whole process's, and so is the tracer. While there is none, each function
// here costs one atomic load, and returns a [Span] that does nothing.
//
// A span says what kind of thing happened, where, and how long it took. It never holds a path, a query,
// a key, an event or an error's text, which may quote any of those.
package tracing

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout is how long a stop waits for the collector.
const flushTimeout = 2 * time.Second

type tracers struct {
	sampler sdk.Sampler
	// deciding asks sampler. following keeps a span if its parent, or else its link, is kept, so that
	// what belongs together is recorded whole or not at all.
	deciding, following trace.Tracer
}

var active atomic.Pointer[tracers]

// Enable turns tracing on if the variables ask for it. stop sends what is left, and turns it off.
// With an error, which [Check] gives too, it stays off.
func Enable(ctx context.Context, log *slog.Logger) (stop func(context.Context), err error) {
	collector, sampler, err := fromEnvironment()
	if collector == nil {
		return func(context.Context) {}, err
	}
	collector.log = log
	exporter, _ := otlptrace.New(ctx, collector) // Its only error would be the collector's Start.
	// The SDK reports a malformed OTEL_RESOURCE_ATTRIBUTES itself, and the rest of it holds.
	process, _ := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "hotpath")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	queue := sdk.NewBatchSpanProcessor(exporter)
	tracer := func(sampler sdk.Sampler) trace.Tracer {
		return sdk.NewTracerProvider(sdk.WithSampler(sampler), sdk.WithSpanProcessor(queue), sdk.WithResource(process)).Tracer("hotpath")
	}
	active.Store(&tracers{sampler: sampler, deciding: tracer(sampler), following: tracer(sdk.ParentBased(likeItsLink{}))})
	log.Info("tracing is on", "collector", collector.client.URL)

	return func(ctx context.Context) {
		active.Store(nil)
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		if queue.Shutdown(ctx) != nil {
			log.Warn("the last spans are lost, since the collector did not take them in time")
		}
	}, nil
}

// Check says why tracing would stay off though the variables ask for it.
func Check() error {
	_, _, err := fromEnvironment()
	return err
}
