//go:build integration

// Package http2_test runs the binary's HTTP/2 lane against h2spec, real clients and proxies, and
// clients that go beyond its limits.
package http2_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hotpath/internal/testbed"
)

const (
	smallPath = "/v1/live/small"
	largePath = "/v1/live/large"
	// basicAuth has the write key test-key.
	basicAuth = "Basic dGVzdC1rZXk6"
)

// A node serves ingest and two live documents over HTTPS.
type node struct {
	*testbed.Hotpath
	cert  testbed.Cert
	large string // 10 MB
}

func newNode(t *testing.T, settings string) *node {
	n := &node{cert: testbed.WriteCert(t, t.TempDir()), large: fmt.Sprintf(`{"text":%q}`, strings.Repeat(rand.Text(), 10_000_000/26))}
	n.Hotpath = testbed.NewHotpath(t, n.cert.Settings()+settings+`
ingest: {sources: [{name: web, write_key: test-key}]}
live:
  documents:
    - {name: small, url: "file://small.json", every: 20ms}
    - {name: large, url: "file://large.json", every: 1h, max_size: 16MB}`)
	n.publish(t, 1)
	testbed.WriteFile(t, n.Command.Dir, "large.json", n.large)
	return n
}

func (n *node) start(t *testing.T) *node {
	n.Start()
	client := n.client(t)
	n.WaitFor("the documents to load", func() bool {
		response, err := client.Head(n.URL + largePath)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return n
}

func (n *node) publish(t *testing.T, version int) {
	testbed.ReplaceFile(t, n.Command.Dir, "small.json", fmt.Sprintf(`{"version":%d}`, version))
}

// client has a connection of its own.
func (n *node) client(t *testing.T) *http.Client {
	transport := &http.Transport{TLSClientConfig: n.cert.Trust(), ForceAttemptHTTP2: true, DisableCompression: true}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: testbed.Patience}
}

// batchOf returns a batch of exactly that many bytes, whose last event has the given id.
func batchOf(size int, id string) string {
	batch := testbed.Batch(testbed.Track("ann", id))
	return batch[:1] + strings.Repeat(" ", size-len(batch)) + batch[1:]
}
