package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/testbed"
)

const liveUpdates = 5

// A crowd is viewers of one stream, each on its own connection.
type crowd struct {
	b      *B
	size   int
	events atomic.Int64  // with data, received by all viewers together
	bytes  atomic.Int64  // of the streams, up to the end of the last such event
	full   chan struct{} // gets a value whenever every viewer has had one more
}

// gatherCrowd returns once every viewer has its snapshot.
func gatherCrowd(b *B, s *liveServer, size int, query string, http2 bool) *crowd {
	c := &crowd{b: b, size: size, full: make(chan struct{}, 1)}
	var readers sync.WaitGroup
	b.Cleanup(readers.Wait)
	for range size {
		body := openStream(b, s, livePath+"/events"+query, http2)
		readers.Go(func() { c.read(body) })
	}
	c.wait()
	return c
}

func openStream(b *B, s *liveServer, target string, http2 bool) io.Reader {
	conn, err := net.Dial("tcp", s.address)
	testbed.Must(b, err)
	tcp := conn.(*net.TCPConn)
	_ = tcp.SetLinger(0) // Or the next round would find no free ports.
	b.Cleanup(func() { _ = tcp.Close() })
	request, err := http.NewRequest(http.MethodGet, s.url(target), nil)
	testbed.Must(b, err)
	request.Header.Set("Accept", "text/event-stream")
	if http2 {
		transport := &http.Transport{
			ForceAttemptHTTP2: true, TLSClientConfig: s.cert.Trust(),
			DialContext: func(context.Context, string, string) (net.Conn, error) { return tcp, nil },
		}
		response, err := transport.RoundTrip(request) //nolint:bodyclose // Its connection is closed.
		testbed.Must(b, err)
		return response.Body
	}
	if s.cert != nil {
		conn = tls.Client(conn, s.cert.Trust())
	}
	testbed.Must(b, request.Write(conn))
	return conn
}

// read takes no time to parse HTTP: neither server chunks, and no header starts with "data:".
func (c *crowd) read(stream io.Reader) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, 6<<10), 1<<20)
	for size := 0; lines.Scan(); {
		size += len(lines.Bytes()) + len("\n")
		if bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
			c.bytes.Add(int64(size))
			size = 0
			if c.events.Add(1)%int64(c.size) == 0 {
				c.full <- struct{}{}
			}
		}
	}
}

func (c *crowd) wait() {
	select {
	case <-c.full:
	case <-time.After(15 * time.Second):
		c.b.Fatalf("an update reached only %d of %d viewers", c.events.Load()%int64(c.size), c.size)
	}
}

// update changes the whole document a few times, and returns how long each took to reach everyone.
func (c *crowd) update(s *liveServer) (times []time.Duration) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // Our own pauses are not the server's.
	for seed := range uint64(liveUpdates) {
		start := time.Now()
		s.publish(newElection(smallElection, 1+seed))
		c.wait()
		times = append(times, time.Since(start))
	}
	return times
}

func liveStream(b *B) {
	const viewers = 10_000
	pinToLoadCPU(b)
	compareLive(b, false, func(b *B, s *liveServer) float64 {
		_, idle := s.usage(b)
		c := gatherCrowd(b, s, viewers, "", false)
		rate := s.perCPUSecond(b, func() int { return viewers * len(c.update(s)) })
		_, loaded := s.usage(b)
		fmt.Printf("%-8s %6.0f events a CPU-second, %4.1f KB a viewer\n", s.name, rate, (loaded-idle)/viewers)
		return rate
	})
}

func liveFanout(b *B) {
	pinToLoadCPU(b)
	compareLive(b, false, func(b *B, s *liveServer) float64 {
		times := gatherCrowd(b, s, 15_000, "", false).update(s)
		fmt.Printf("%-8s %v, at worst %v\n", s.name, quantile(times, 0.5).Round(time.Millisecond), quantile(times, 1).Round(time.Millisecond))
		return quantile(times, 0.5).Seconds()
	})
	fmt.Println("(a ratio of times: lower is better)")
}

func liveMemory(b *B) {
	const viewers = 3000
	pinToLoadCPU(b)
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2"} {
		for _, start := range []liveStarter{startLiveHotpath, startLiveNginx} {
			fmt.Println(scoped(b, func(b *B) string {
				s := start(b, true)
				_, idle := s.usage(b)
				c := gatherCrowd(b, s, viewers, "", protocol == "HTTP/2")
				rate := s.perCPUSecond(b, func() int { return viewers * len(c.update(s)) })
				_, loaded := s.usage(b)
				return fmt.Sprintf("%-8s %-8s %5.1f KB a viewer, %6.0f events a CPU-second", s.name, protocol, (loaded-idle)/viewers, rate)
			}))
		}
	}
}

func livePatch(b *B) {
	const updates, share = 100, 0.02
	for _, districts := range []int{smallElection, 435, 3000} {
		fmt.Println(scoped(b, func(b *B) string {
			s, e, random := startLiveHotpath(b, false), newElection(districts, 1), rand.New(rand.NewPCG(2, 0))
			whole, patched := gatherCrowd(b, s, 1, "", false), gatherCrowd(b, s, 1, "?patch=1", false)
			publish := func() {
				s.publish(e)
				whole.wait()
				patched.wait()
			}
			publish()
			whole.bytes.Store(0)
			patched.bytes.Store(0)
			changes := int(math.Round(share * float64(districts*districtValues)))
			for range updates {
				for _, count := range random.Perm(3 * districts)[:changes] {
					e.Districts[count/3].Votes[string("abc"[count%3])] += 1 + random.IntN(500)
				}
				publish()
			}
			snapshot, patch := whole.bytes.Load()/updates, patched.bytes.Load()/updates
			return fmt.Sprintf("%3d of %5d values: snapshot %6d B, patch %5d B, %.1fx fewer", changes, districts*districtValues, snapshot, patch, float64(snapshot)/float64(patch))
		}))
	}
}
