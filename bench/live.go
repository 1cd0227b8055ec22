package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

var liveBenchmarks = []benchmark{
	{"live-poll", "a 4 KB document over HTTPS and HTTP/1.1, beside nginx with a static file", livePoll},
	{"live-h2", "the same over HTTP/2", livePollHTTP2},
	{"live-stream", "updates to 10,000 viewers, beside nchan", liveStream},
	{"live-fanout", "time until the last of 15,000 viewers has an update, beside nchan", liveFanout},
	{"live-races", "10,000 viewers who each watch 20 of 435 documents, beside nchan's multiplexed channels", liveRaces},
	{"live-refresh", "time until a refreshed document has reached 1,000 viewers", liveRefresh},
	{"live-stalled", "memory with a 10 MB document and viewers that read nothing", liveStalled},
	{"live-memory", "memory for each viewer over HTTPS", liveMemory},
	{"live-patch", "bytes that patches save when 2% of the values change", livePatch},
}

const (
	livePath       = "/v1/live/results"
	liveRounds     = 3
	livePollers    = 200
	liveTurn       = 5 * time.Second
	smallElection  = 48 // districts, which make 4 KB
	districtValues = 6
	ticksPerSecond = 100 // of the CPU times in /proc
)

type election struct {
	Districts []district `json:"districts"`
}

type district struct {
	ID      int            `json:"id"`
	Name    string         `json:"name"`
	Counted float64        `json:"counted"`
	Votes   map[string]int `json:"votes"`
}

func newElection(districts int, seed uint64) election {
	var e election
	random := rand.New(rand.NewPCG(seed, 0))
	for id := range districts {
		votes := map[string]int{"a": random.IntN(100_000), "b": random.IntN(100_000), "c": random.IntN(100_000)}
		e.Districts = append(e.Districts, district{id, fmt.Sprint("District ", id), float64(random.IntN(1000)) / 1000, votes})
	}
	return e
}

// A liveServer is Hotpath or nginx, serving one document on the server core.
type liveServer struct {
	name, address string
	pid           int // of the process that does the work
	cert          *testbed.Cert
	publish       func(election)
}

type liveStarter func(b *B, secure bool) *liveServer

func startLiveHotpath(b *B, secure bool) *liveServer {
	s, _ := startLiveBuild(b, testbed.Build(b, "cmd/hotpath"), secure)
	return s
}

func startLiveBuild(b *B, binary string, secure bool) (*liveServer, *testbed.Process) {
	s, dir := &liveServer{name: "hotpath"}, b.TempDir()
	s.publish = func(e election) { testbed.ReplaceFile(b, dir, "results.json", string(route.Marshal(e))) }
	s.publish(newElection(smallElection, 0))
	// nchan is told of an update. Hotpath has to look, and looking this often is charged to it.
	settings := fmt.Sprintf("live: {documents: [{name: results, url: %q, every: 10ms}]}\n", config.FileURL(dir+"/results.json"))
	if secure {
		s.cert = new(testbed.WriteCert(b, dir))
		settings += s.cert.Settings()
	}
	h := testbed.NewHotpathOf(b, binary, settings)
	h.Command.CPUs = serverCPU
	s.address, s.pid = h.Address, h.Start().PID()
	return s, h.Process
}

func startLiveNginx(b *B, secure bool) *liveServer {
	s, dir := &liveServer{name: "nginx", address: testbed.FreeAddress(b)}, b.TempDir()
	listen := "listen " + s.address + " backlog=4096;"
	if secure {
		s.cert = new(testbed.WriteCert(b, dir))
		// The cipher is the one that Go picks; OpenSSL's own choice would be slower.
		listen = fmt.Sprintf(`listen %s ssl http2; ssl_certificate %s; ssl_certificate_key %s;
			ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;`, s.address, s.cert.CertFile, s.cert.KeyFile)
	}
	first := newElection(smallElection, 0)
	file := testbed.WriteFile(b, dir, "results.json", string(route.Marshal(first)))
	master := startNginx(b, dir, s.address, "load_module /usr/lib/nginx/modules/ngx_nchan_module.so;", fmt.Sprintf(`server {
		%[1]s
		open_file_cache max=16; open_file_cache_valid 1s;
		location = %[2]s { alias %[3]s; default_type application/json; expires 1s; add_header Access-Control-Allow-Origin *; }
		location = %[2]s/events { nchan_subscriber eventsource; nchan_channel_id results; }
		location = /v1/live-events { nchan_subscriber eventsource; nchan_channel_id $arg_names; nchan_channel_id_split_delimiter ","; }
		location = /race { nchan_publisher; nchan_channel_id $arg_name; nchan_message_buffer_length 1; }
		location = /update { nchan_publisher; nchan_channel_id results; }
	}`, listen, livePath, file))
	master.WaitFor("nginx's worker", func() bool {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", master.PID()))
		s.pid, _ = strconv.Atoi(strings.TrimSpace(string(children)))
		return s.pid != 0
	})
	s.publish = func(e election) { testbed.Do(b, http.MethodPost, s.url("/update"), string(route.Marshal(e))) }
	s.publish(first)
	return s
}

func (s *liveServer) url(path string) string {
	if s.cert != nil {
		return "https://" + s.address + path
	}
	return "http://" + s.address + path
}

// usage returns the CPU time that the server has used, and its resident memory.
func (s *liveServer) usage(b *B) (cpuSeconds, kilobytes float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.pid))
	testbed.Must(b, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	field := func(number int) float64 { // as numbered in proc(5)
		value, _ := strconv.ParseFloat(strings.Fields(afterName)[number-3], 64)
		return value
	}
	return (field(14) + field(15)) / ticksPerSecond, field(24) * float64(os.Getpagesize()) / 1024
}

// perCPUSecond runs work, which counts what it got, and divides that by the server's CPU time. The
// load's core often fills before the server's, so a rate per second would measure the load.
func (s *liveServer) perCPUSecond(b *B, work func() int) float64 {
	before, _ := s.usage(b)
	count := work()
	after, _ := s.usage(b)
	return float64(count) / (after - before)
}

// compareLive measures both servers by turns. measure prints its own line.
func compareLive(b *B, secure bool, measure func(*B, *liveServer) float64) {
	with := func(start liveStarter) func(*B) float64 {
		return func(b *B) float64 { return measure(b, start(b, secure)) }
	}
	fmt.Printf("hotpath / nginx: %.2fx\n", medianRatio(b, liveRounds, with(startLiveHotpath), with(startLiveNginx)))
}

func comparePolling(b *B, load func(b *B, url string) int) {
	compareLive(b, true, func(b *B, s *liveServer) float64 {
		rate := s.perCPUSecond(b, func() int { return load(b, s.url(livePath)) })
		fmt.Printf("%-8s %6.0f answers a CPU-second\n", s.name, rate)
		return rate
	})
}

func livePoll(b *B) {
	comparePolling(b, func(b *B, url string) int { return wrk(b, url, livePollers, liveTurn).ok })
}

func livePollHTTP2(b *B) {
	comparePolling(b, func(b *B, url string) int {
		const requests = 150_000
		h2load(b, url, livePollers, requests)
		return requests
	})
}
