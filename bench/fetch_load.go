package main

import (
	"bytes"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/fetch"
)

// A batchSample is one batch as its caller saw it.
type batchSample struct {
	// took runs from when the batch was due to be sent until the last byte of its reply.
	took     time.Duration
	status   int
	complete bool
	err      error
}

// A batchLoad sends batches of keys that are never repeated, on a schedule that no reply can delay.
type batchLoad struct {
	url     string
	sent    atomic.Int64
	pending sync.WaitGroup
}

// run returns when the last batch has been sent. The samples are filled in by the end of wait.
func (l *batchLoad) run(rate int, d time.Duration) []batchSample {
	samples, began := make([]batchSample, rate*int(d/time.Second)), time.Now()
	for i := range samples {
		due := began.Add(time.Duration(i) * time.Second / time.Duration(rate))
		time.Sleep(time.Until(due))
		// Decoding every reply of a spike would make the callers the bottleneck.
		l.pending.Go(func() { samples[i] = l.send(due, i%(rate/fetchUsualRate) == 0) })
	}
	return samples
}

var replyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (l *batchLoad) send(due time.Time, verify bool) (s batchSample) {
	body := replyBuffers.Get().(*bytes.Buffer)
	defer replyBuffers.Put(body)
	body.Reset()
	keys := fetchKeys(fmt.Sprint(l.sent.Add(1)), fetchBatchSize)
	s.status, s.err = postBatch(l.url, fetch.Request{Keys: keys, TimeoutMS: new(float64(fetchDeadline.Milliseconds()))}, body)
	s.took = time.Since(due)
	s.complete = bytes.HasSuffix(bytes.TrimSpace(body.Bytes()), []byte(`"complete":true}`))
	if s.err == nil && s.status == http.StatusOK && verify {
		var reply fetch.Reply
		s.err = json.Unmarshal(body.Bytes(), &reply)
		if s.err == nil {
			s.err = checkBodies(keys, reply)
		}
	}
	return s
}

// wait fails the benchmark if any of the samples is neither a right answer nor a 503.
func (l *batchLoad) wait(b *B, samples ...[]batchSample) {
	l.pending.Wait()
	for _, some := range samples {
		for _, s := range some {
			if s.err != nil || s.status != http.StatusOK && s.status != http.StatusServiceUnavailable {
				b.Fatalf("a batch failed with status %d: %v", s.status, s.err)
			}
		}
	}
}

func batchLatency(samples []batchSample, q float64) time.Duration {
	times := make([]time.Duration, len(samples))
	for i, s := range samples {
		times[i] = s.took
	}
	return quantile(times, q).Round(time.Millisecond)
}

func percentOfBatches(samples []batchSample, match func(batchSample) bool) (percent float64) {
	for _, s := range samples {
		if match(s) {
			percent += 100 / float64(len(samples))
		}
	}
	return percent
}

func isComplete(s batchSample) bool { return s.complete }
