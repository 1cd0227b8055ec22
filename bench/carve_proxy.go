package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"hotpath/internal/testbed"
)

const (
	proxyConnections = 64
	proxyTurn        = 2 * time.Second
	proxyRounds      = 3
)

// startOrigin stands in for a monolith with the quickest server at hand, on the load's core, so
// that the proxy alone has the other. It answers everything with 1 KB.
func startOrigin(b *B) (address string) {
	address = testbed.FreeAddress(b)
	nginx := startNginx(b, b.TempDir(), address, "", fmt.Sprintf(`server { listen %s; return 200 "%s"; }`, address, strings.Repeat("x", 1024)))
	var workers []string
	nginx.WaitFor("nginx's worker", func() bool {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", nginx.PID()))
		workers = strings.Fields(string(children))
		return len(workers) > 0
	})
	testbed.Command{Args: []string{"taskset", "-pc", loadCPU, workers[0]}}.Output(b)
	return address
}

func startCarveProxy(b *B, origin, settings string) (address string) {
	address = testbed.FreeAddress(b)
	h := testbed.NewHotpath(b, fmt.Sprintf("carve: {listen: %q, monolith: \"http://%s\", %s}", address, origin, settings))
	h.Command.CPUs = serverCPU
	h.Start()
	return address
}

func startNginxProxy(b *B, origin string) (address string) {
	address = testbed.FreeAddress(b)
	startNginx(b, b.TempDir(), address, "", fmt.Sprintf(`upstream origin { server %s; keepalive 128; keepalive_requests 1000000000; }
  server { listen %s; location / {
    proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $http_host;
    proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Proto $scheme; proxy_set_header X-Forwarded-Host $http_host;
  } }`, origin, address))
	return address
}

func startCaddyProxy(b *B, origin string) (address string) {
	address, dir := testbed.FreeAddress(b), b.TempDir()
	testbed.Command{
		Args: []string{testbed.Tool(b, "caddy"), "run", "--adapter", "caddyfile", "--config", testbed.Path("bench/peers/carve.Caddyfile")},
		Env:  []string{"LISTEN_PORT=" + testbed.Port(address), "ORIGIN=" + origin, "XDG_DATA_HOME=" + dir, "XDG_CONFIG_HOME=" + dir},
		CPUs: serverCPU,
	}.Serve(b, address)
	return address
}

func carveProxy(b *B) {
	origin := startOrigin(b)
	// A route that matches nothing, so that the cost of looking is counted.
	const routes = "routes: [{name: other, match: GET /other, to: /ping}]"
	proxies := []struct{ name, address string }{
		{"Caddy", startCaddyProxy(b, origin)},
		{"nginx", startNginxProxy(b, origin)},
		{"Hotpath", startCarveProxy(b, origin, routes)},
		{"Hotpath, keep_alive: always", startCarveProxy(b, origin, routes+", keep_alive: always")},
	}
	post := testbed.WriteFile(b, b.TempDir(), "post.lua", `wrk.method, wrk.body = "POST", '{"times":1000}'`)
	for _, load := range []struct {
		method string
		flags  []string
	}{{"GET", nil}, {"POST", []string{"-s", post}}} {
		rates := make([][]float64, len(proxies))
		for range proxyRounds {
			for i, p := range proxies {
				r := wrk(b, "http://"+p.address+"/page", proxyConnections, proxyTurn, load.flags...)
				if r.failed > 0 {
					b.Fatalf("%s failed %d requests", p.name, r.failed)
				}
				rates[i] = append(rates[i], float64(r.ok)/proxyTurn.Seconds())
			}
		}
		for i, p := range proxies {
			b.Logf("%-4s  %-28s %7.0f requests/s  %.2fx Caddy", load.method, p.name, quantile(rates[i], 0.5), quantile(rates[i], 0.5)/quantile(rates[0], 0.5))
		}
	}
}

// carveShadow puts both proxies in front of the Express app. Their copies time out after a second,
// so that every turn pays for making and ending copies as well as for dropping them.
func carveShadow(b *B) {
	hung, err := net.Listen("tcp", "127.0.0.1:0") // The kernel takes connections that nobody reads.
	testbed.Must(b, err)
	b.Cleanup(func() { _ = hung.Close() })
	origin := strings.TrimPrefix(testbed.StartMonolith(b), "http://")
	start := func(shadow int) string {
		return "http://" + startCarveProxy(b, origin, fmt.Sprintf(`routes: [{name: home, match: GET /, to: "http://%s", shadow: %d, timeout: 1s}]`, hung.Addr(), shadow))
	}
	p99 := func(url string) float64 {
		r := carveLoad(b, loadCPU, url, "--rate", "1000", "--duration", "3s")()
		if r.Get("failed").Int() > 0 {
			b.Fatalf("requests failed: %s", r.Get("failures"))
		}
		return r.Get("latency_ms.p99").Float()
	}
	plain, shadowed := start(0), start(100)
	p99(plain) // Node's compiler warms up.
	p99(shadowed)
	var without, with []float64
	for range 9 {
		without, with = append(without, p99(plain)), append(with, p99(shadowed))
	}
	b.Logf("p99 in ms without a shadow: %.2f", without)
	b.Logf("p99 in ms with a hung one:  %.2f", with)
	b.Logf("median p99: %.2f ms and %.2f ms, %+.1f%%", quantile(without, 0.5), quantile(with, 0.5), 100*(quantile(with, 0.5)/quantile(without, 0.5)-1))
}
