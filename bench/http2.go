package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/testbed"
)

var http2Benchmarks = []benchmark{
	{"ingest-h2", "durable events a second, one to a request, over HTTP/2, beside Node's http2", ingestOverHTTP2},
	{"tls-connect", "polls that each open a TLS connection, beside nginx", pollOnNewConnections},
}

// h2load sends that many requests from the load core, and returns how long they took. All must
// succeed. A count is used since h2load's own time limit can fail to stop it.
func h2load(b *B, url string, connections, requests int, extra ...string) time.Duration {
	args := []string{testbed.Tool(b, "h2load"), fmt.Sprint("-c", connections), fmt.Sprint("-n", requests), url}
	output := testbed.Command{Args: append(args, extra...), CPUs: loadCPU}.Output(b)
	match := regexp.MustCompile(`(?s)protocol: h2.*finished in (\S+),.* ` + strconv.Itoa(requests) + ` 2xx`).FindStringSubmatch(output)
	if match == nil {
		b.Fatalf("not every request succeeded over HTTP/2:\n%s", output)
	}
	took, err := time.ParseDuration(match[1])
	testbed.Must(b, err)
	return took
}

const http2Events = 50_000

// An http2Shape posts one event http2Events times.
type http2Shape struct {
	cert testbed.Cert
	body string
}

func newHTTP2Shape(b *B) http2Shape {
	// h2load repeats one body, so it has no messageId: all but the first would be duplicates.
	event := regexp.MustCompile(`,"messageId":"[^"]*"`).ReplaceAllString(sampleEvent(rand.New(rand.NewPCG(1, 2)), ""), "")
	return http2Shape{testbed.WriteCert(b, b.TempDir()), testbed.WriteFile(b, b.TempDir(), "event.json", event)}
}

// load stops the server, and counts the time for that as well.
func (s http2Shape) load(b *B, name string, server *testbed.Process, address string) (perSecond float64) {
	const connections = 500
	took := h2load(b, "https://"+address+"/v1/track", connections, http2Events, "-d", s.body, "-H", "authorization: Basic YmVuY2g6")
	_, peak := server.Memory()
	stopping := time.Now()
	server.Stop()
	perSecond = http2Events / (took + time.Since(stopping)).Seconds()
	b.Logf("%-8s %8.0f events/s  peak %3d MB", name, perSecond, peak>>20)
	return perSecond
}

func ingestOverHTTP2(b *B) {
	const rounds = 5
	shape := newHTTP2Shape(b)
	hotpath := func(b *B) float64 {
		h := testbed.NewHotpath(b, shape.cert.Settings()+plainIngest)
		h.Command.CPUs = serverCPU
		rate := shape.load(b, "hotpath", h.Start().Process, h.Address)
		if archived := len(h.Archived()); archived != http2Events {
			b.Fatalf("%d events were acknowledged, and %d archived", http2Events, archived)
		}
		return rate
	}
	node := func(b *B) float64 {
		address := testbed.FreeAddress(b)
		args := []string{testbed.Tool(b, "node"), testbed.Path("bench/peers/ingest.mjs"), testbed.Port(address), shape.cert.CertFile, shape.cert.KeyFile}
		return shape.load(b, "node", testbed.Command{Args: args, Dir: b.TempDir(), CPUs: serverCPU}.Serve(b, address), address)
	}
	b.Logf("%.2fx Node's events a second (median of %d rounds)", medianRatio(b, rounds, hotpath, node), rounds)
}

// pollOnNewConnections is what most visitors do: a full handshake, and one request over HTTP/2.
func pollOnNewConnections(b *B) {
	const visitors, visits = 20, 2000
	pinToLoadCPU(b)
	compareLive(b, true, func(b *B, s *liveServer) float64 {
		settings := s.cert.Trust()
		// This nginx has no post-quantum exchange, and both should do the same work.
		settings.CurvePreferences = []tls.CurveID{tls.X25519}
		transport := &http.Transport{TLSClientConfig: settings, ForceAttemptHTTP2: true}
		rate := s.perCPUSecond(b, func() int {
			var answered atomic.Int64
			var crowd sync.WaitGroup
			for range visitors {
				crowd.Go(func() {
					for range visits / visitors {
						visit(b, transport, s)
						answered.Add(1)
					}
				})
			}
			crowd.Wait()
			return int(answered.Load())
		})
		fmt.Printf("%-8s %6.0f connections a CPU-second\n", s.name, rate)
		return rate
	})
}

func visit(b *B, transport *http.Transport, s *liveServer) {
	conn, err := transport.NewClientConn(context.Background(), "https", s.address)
	testbed.Must(b, err)
	defer conn.Close()
	request, err := http.NewRequest(http.MethodGet, s.url(livePath), nil)
	testbed.Must(b, err)
	request.Header.Set("Accept-Encoding", "identity")
	response, err := conn.RoundTrip(request)
	testbed.Must(b, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	testbed.Must(b, err)
	if response.StatusCode != http.StatusOK || response.ProtoMajor != 2 {
		b.Fatalf("%s answered %s over %s", s.name, response.Status, response.Proto)
	}
}
