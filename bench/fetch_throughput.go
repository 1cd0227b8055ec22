package main

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/fetch"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

// fetchMinIO pins nothing: every contender shares both cores with MinIO, which does most of the work.
func fetchMinIO(b *B) {
	const rounds = 7
	minio, keys := testbed.StartMinIO(b, "bench"), fetchKeys("objects", 1000)
	var cats strings.Builder
	for _, key := range keys {
		minio.Put(key, fetchObject(key))
		fmt.Fprintf(&cats, "cat s3://bench/%s\n", key)
	}
	h := startFetch(b, "", `url: "s3://bench", endpoint: "`+minio.URL+`", cache: {max_size: 0}`)
	s5cmd := func(args ...string) testbed.Command {
		return testbed.Command{Args: append([]string{testbed.Tool(b, "s5cmd"), "--endpoint-url", minio.URL}, args...), Dir: b.TempDir()}
	}
	timed := func(c testbed.Command, check func(output string) bool) time.Duration {
		began := time.Now()
		output := c.Output(b)
		took := time.Since(began)
		if !check(output) {
			b.Fatalf("%s did not read every object:\n%.500s", c.Args[0], output)
		}
		return took
	}
	allBytes := func(output string) bool { return len(output) == len(keys)*fetchObjectSize }
	allLines := func(output string) bool { return strings.Count(output, "\n") == len(keys) }

	contenders := []struct {
		name string
		run  func() time.Duration
	}{
		{"hotpath, one call, decoded", func() time.Duration { return timeWholeBatch(b, h.URL, keys) }},
		{"hotpath fetch --raw", func() time.Duration {
			return timed(h.CLI(append([]string{"fetch", "--raw", "bench"}, keys...)...), allBytes)
		}},
		{"s5cmd cp", func() time.Duration { return timed(s5cmd("cp", "s3://bench/objects/*", "."), allLines) }},
		{"s5cmd run, of cats", func() time.Duration {
			return timed(s5cmd("run", testbed.WriteFile(b, b.TempDir(), "commands", cats.String())), allBytes)
		}},
		{"boto3, 32 threads", func() time.Duration {
			args := []string{testbed.Path(".tools/venv/bin/python"), testbed.Path("bench/peers/fetch_boto3.py"), minio.URL, "bench", strconv.Itoa(fetchObjectSize)}
			took, err := time.ParseDuration(strings.TrimSpace(testbed.Command{Args: append(args, keys...)}.Output(b)))
			testbed.Must(b, err)
			return took
		}},
	}
	times := make([][]time.Duration, len(contenders))
	for range rounds {
		for i, c := range contenders {
			times[i] = append(times[i], c.run())
		}
	}
	for i, c := range contenders {
		median := quantile(times[i], 0.5)
		b.Logf("%-27s %7v  %6.0f objects/s", c.name, median.Round(time.Millisecond), float64(len(keys))/median.Seconds())
	}
	b.Logf("one call is %.2fx as fast as the better way to use s5cmd", float64(min(quantile(times[2], 0.5), quantile(times[3], 0.5)))/float64(quantile(times[0], 0.5)))
}

func timeWholeBatch(b *B, url string, keys []string) time.Duration {
	var body bytes.Buffer
	var reply fetch.Reply
	began := time.Now()
	_, err := postBatch(url, fetch.Request{Keys: keys, TimeoutMS: new(30_000.0)}, &body)
	testbed.Must(b, err)
	testbed.Must(b, json.Unmarshal(body.Bytes(), &reply))
	took := time.Since(began)
	testbed.Must(b, checkBodies(keys, reply))
	if !reply.Complete {
		b.Fatalf("the batch is not complete")
	}
	return took
}

func fetchCached(b *B) {
	const duration = 5 * time.Second
	store, request := startTailStore(b), fetch.Request{Keys: fetchKeys("hot", fetchBatchSize), TimeoutMS: new(30_000.0)}
	h := startFetch(b, serverCPU, store.settings()+", cache: {ttl: 1h}")
	_, err := postBatch(h.URL, request, io.Discard)
	testbed.Must(b, err)
	script := fmt.Sprintf("wrk.method = 'POST'\nwrk.headers.Authorization = 'Bearer bench'\nwrk.body = '%s'\n", route.Marshal(request))
	result := wrk(b, h.URL+"/v1/fetch/bench", 8, duration, "-s", testbed.WriteFile(b, b.TempDir(), "post.lua", script))
	if hits := h.Metric("hotpath_fetch_cache_hits_total"); result.failed > 0 || hits < float64(result.ok*fetchBatchSize) {
		b.Fatalf("%d batches failed, and %d made only %.0f cache hits", result.failed, result.ok, hits)
	}
	rate := float64(result.ok*fetchBatchSize) / duration.Seconds()
	b.Logf("%.0f objects/s (%.0f MB/s) on one core; a batch of %d takes %v at p99", rate, rate*fetchObjectSize/1e6, fetchBatchSize, result.p99)
}
