package fetch

import (
	"context"
	"errors"

	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/tracing"
)

// maxTracedReads keeps one large batch from filling the queue of spans, and so pushing out its own.
const maxTracedReads = 200

func (b *batch) spanForRead() tracing.Span {
	b.tracedReads++
	if b.tracedReads > maxTracedReads {
		return tracing.Span{}
	}
	return b.span
}

// describeToSpan counts the batch's distinct keys by their outcome.
func (b *batch) describeToSpan() {
	if !b.span.IsRecording() {
		return
	}
	counts := map[string]int{"hotpath.keys": len(b.wants)}
	for _, w := range b.wants {
		counts["hotpath.keys."+string(w.status)]++
		if w.cached {
			counts["hotpath.keys.cached"]++
		}
	}
	for name, n := range counts {
		b.span.SetInt(name, n)
	}
}

// endRead gives the span a word for err, whose text may hold the key.
func endRead(span tracing.Span, c *StoreConfig, err error, isHedge bool) {
	if !span.IsRecording() {
		return
	}
	if isHedge {
		span.Set("hotpath.attempt", "hedge")
	}
	switch {
	case err == nil, errors.Is(err, objstore.ErrNotModified):
		span.Set("hotpath.outcome", "ok")
	case c.isMissing(err):
		span.Set("hotpath.outcome", "missing")
	case errors.Is(err, context.Canceled), errors.Is(err, errUnwanted), errors.Is(err, objstore.ErrTooLarge):
		span.Set("hotpath.outcome", "abandoned")
	case errors.Is(err, objstore.ErrSlowDown):
		span.Fail("throttled")
	case errors.Is(err, errSilent):
		span.Fail("timeout")
	default:
		span.Fail("store_error")
	}
	span.End()
}
