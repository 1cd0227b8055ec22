package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/fetch"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

var fetchBenchmarks = []benchmark{
	{"fetch-tail", "batches of 100 from a store with a long tail, beside a plain Node batcher", fetchTail},
	{"fetch-hung", "deadlines while the store hangs, and the way back to normal", fetchHung},
	{"fetch-spike", "deadlines under 20 times the usual load, and the way back to normal", fetchSpike},
	{"fetch-minio", "1,000 uncached objects from MinIO, beside s5cmd and boto3", fetchMinIO},
	{"fetch-cached", "objects a second from the cache", fetchCached},
}

const (
	fetchBatchSize  = 100
	fetchObjectSize = 8 << 10
	fetchDeadline   = 1200 * time.Millisecond
	// fetchUsualRate is in batches a second.
	fetchUsualRate = 12
)

// fetchObject is the content of a key: JSON-like text, with its share of quotes to escape.
func fetchObject(key string) []byte {
	return append([]byte(key), fetchFiller[len(key):]...)
}

var fetchFiller = strings.Repeat(`{"id":48151623,"title":"A headline of ordinary length","tags":["news"]}`+"\n", fetchObjectSize/64)[:fetchObjectSize]

func fetchKeys(prefix string, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = prefix + "/" + strconv.Itoa(i)
	}
	return keys
}

// startFetch runs Hotpath with one store, whose settings besides its name are given in YAML.
func startFetch(b *B, cpus, store string) *testbed.Hotpath {
	h := testbed.NewHotpath(b, "fetch: {tokens: [bench], stores: [{name: bench, "+store+"}]}")
	h.Command.CPUs = cpus
	return h.Start()
}

var fetchClient = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 1000, IdleConnTimeout: 2 * time.Second}}

// postBatch copies the reply to body, and returns its status.
func postBatch(url string, request fetch.Request, body io.Writer) (int, error) {
	r, err := http.NewRequest(http.MethodPost, url+"/v1/fetch/bench", bytes.NewReader(route.Marshal(request)))
	if err != nil {
		return 0, err
	}
	r.Header.Set("Authorization", "Bearer bench")
	response, err := fetchClient.Do(r)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(body, response.Body)
	return response.StatusCode, err
}

// checkBodies fails unless every key of the reply is in its place, and every ok one has its content.
func checkBodies(keys []string, reply fetch.Reply) error {
	if len(reply.Results) != len(keys) {
		return fmt.Errorf("%d results for %d keys", len(reply.Results), len(keys))
	}
	for i, r := range reply.Results {
		if r.Key != keys[i] || r.Status == fetch.StatusOK && !bytes.Equal(r.Bytes(), fetchObject(r.Key)) {
			return fmt.Errorf("the result for %q is wrong", keys[i])
		}
	}
	return nil
}
