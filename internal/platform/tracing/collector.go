package tracing

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/post"
)

const (
	// maxAttempts is few, since the SDK's queue fills and drops new spans while a batch is retried.
	maxAttempts = 4
	warnEvery   = time.Minute
)

// A collector is the SDK's way to one that speaks OTLP over HTTP. The stock client for that links gRPC,
// which would add 2.4 MB to the binary and run some 50 packages' initialisers in every process.
type collector struct {
	client *post.Client
	header http.Header
	log    *slog.Logger
	// warned is the time of the last warning. The SDK uploads one batch at a time.
	warned time.Time
}

func (c *collector) Start(context.Context) error { return nil }

func (c *collector) Stop(context.Context) error {
	c.client.Close()
	return nil
}

// UploadTraces logs its failures, which the SDK would print outside the log and its format.
func (c *collector) UploadTraces(ctx context.Context, spans []*otlp.ResourceSpans) error {
	if err := c.upload(ctx, spans); err != nil && time.Since(c.warned) >= warnEvery {
		c.warned = time.Now()
		c.log.Warn("spans are being lost, since the collector does not take them", "collector", c.client.URL, "error", err)
	}
	return nil
}

func (c *collector) upload(ctx context.Context, spans []*otlp.ResourceSpans) error {
	// On the wire this is an ExportTraceServiceRequest, whose own package is the one that imports gRPC.
	body, err := proto.Marshal(&otlp.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	if c.header.Get("Content-Encoding") == "gzip" {
		body = compress(body)
	}
	retries := backoff.Policy{First: 250 * time.Millisecond, Max: 2 * time.Second}
	for attempt := 0; ; attempt++ {
		_, err := c.client.Post(ctx, c.header, body)
		if err == nil || attempt+1 == maxAttempts {
			return err
		}
		pause := retries.Pause(attempt)
		if refusal, ok := errors.AsType[*post.Refusal](err); ok {
			if !isPassing(refusal.Status) {
				return err
			}
			pause = max(pause, refusal.RetryAfter)
		}
		if backoff.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// isPassing has the statuses after which OTLP allows a retry.
func isPassing(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

func compress(body []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write(body) // A Buffer does not fail.
	_ = w.Close()
	return compressed.Bytes()
}
