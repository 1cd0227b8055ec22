package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/testbed"
)

var ingestMemoryBenchmarks = []benchmark{
	{"ingest-memory", "peak memory under more than the server can take", measureOverloads},
}

// An overload is clients that post one body again and again.
type overload struct {
	name                 string
	connections, streams int // streams on each connection; more than one takes HTTP/2
	body                 string
}

func measureOverloads(b *B) {
	batchOf := func(count, size int) string {
		page := fmt.Sprintf(`{"type":"page","userId":"u","properties":{"text":%q}}`, strings.Repeat("x", size))
		return testbed.Batch(slices.Repeat([]string{page}, count)...)
	}
	for _, o := range []overload{
		{"600 connections, 10,000 invalid events a batch", 600, 1, testbed.Batch(slices.Repeat([]string{"{}"}, event.MaxEvents)...)},
		{"2,000 HTTP/2 streams on 20 connections, 400 KB", 20, 100, batchOf(400, 950)},
		{"2,000 HTTP/2 streams on 500 connections, 400 KB", 500, 4, batchOf(400, 950)},
		{"50 connections, 7 MB", 50, 1, batchOf(7000, 950)},
	} {
		scoped(b, func(b *B) bool {
			o.measure(b)
			return true
		})
	}
}

func (o overload) measure(b *B) {
	const duration = 6 * time.Second
	cert := testbed.WriteCert(b, b.TempDir())
	h := testbed.NewHotpath(b, cert.Settings()+"ingest: {sources: [{name: web, write_key: test-key}]}")
	h.Command.CPUs = serverCPU
	h.Start()

	ctx, cancel := context.WithTimeout(context.Background(), duration)
	defer cancel()
	var clients sync.WaitGroup
	for range o.connections {
		transport := &http.Transport{TLSClientConfig: cert.Trust(), ForceAttemptHTTP2: o.streams > 1, MaxConnsPerHost: 1}
		b.Cleanup(transport.CloseIdleConnections)
		for range o.streams {
			clients.Go(func() { o.post(ctx, b, transport, h.URL) })
		}
	}
	clients.Wait()
	_, peak := h.Memory()
	replies := func(code string) float64 {
		return h.Metric(`hotpath_http_requests_total{code="` + code + `",route="ingest_batch"`)
	}
	b.Logf("%-50s peak %3d MB  %5.0f taken  %6.0f told to retry", o.name, peak>>20, replies("200"), replies("503"))
}

func (o overload) post(ctx context.Context, b *B, transport http.RoundTripper, url string) {
	for ctx.Err() == nil {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/batch", strings.NewReader(o.body))
		testbed.Must(b, err)
		response, err := transport.RoundTrip(request)
		if err == nil { // A refusal may cut the upload short.
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
	}
}
