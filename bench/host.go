package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"hotpath/internal/testbed"
)

var hostBenchmarks = []benchmark{
	{"host-ping", "/ping on one core, beside nginx and Gin", hostPing},
	{"host-generator", "hotpath bench on one core, beside wrk and vegeta", hostGenerator},
	{"host-start", "time to be ready on an empty folder, and memory when idle", hostStart},
	{"host-upgrade", "the longest that a request waits during ten upgrades", hostUpgrade},
}

const (
	hostRounds      = 5
	hostTurn        = 3 * time.Second
	hostConnections = 100
)

// A contender measures its own rate.
type contender struct {
	name string
	rate func(*B) float64
}

// race has the contenders take turns, and prints how the first compares with each other one.
func race(b *B, contenders ...contender) {
	rates, ratios := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	for round := range hostRounds {
		for i, c := range contenders {
			rates[i] = append(rates[i], scoped(b, c.rate))
			ratios[i] = append(ratios[i], rates[0][round]/rates[i][round])
		}
	}
	for i, c := range contenders {
		fmt.Printf("%-14s %7.0f requests/s", c.name, quantile(rates[i], 0.5))
		if i > 0 {
			fmt.Printf("   %s is %.2fx (%.2f to %.2f)", contenders[0].name, quantile(ratios[i], 0.5), quantile(ratios[i], 0), quantile(ratios[i], 1))
		}
		fmt.Println()
	}
}

func wrkPingRate(b *B, address string) float64 {
	return float64(wrk(b, "http://"+address+"/ping", hostConnections, hostTurn).ok) / hostTurn.Seconds()
}

func startPingNginx(b *B) (address string) {
	address = testbed.FreeAddress(b)
	startNginx(b, b.TempDir(), address, "", fmt.Sprintf(`server { listen %s; location = /ping { return 200 pong; } }`, address))
	return address
}

func hostPing(b *B) {
	binary := filepath.Join(b.TempDir(), "gin")
	testbed.Command{Args: []string{"go", "build", "-o", binary, "."}, Dir: testbed.Path("bench/peers/gin"), Patience: testbed.BuildPatience}.Output(b)
	gin := func(flags ...string) func(*B) float64 {
		return func(b *B) float64 {
			address := testbed.FreeAddress(b)
			testbed.Command{Args: append([]string{binary, "-listen", address}, flags...), CPUs: serverCPU}.Serve(b, address)
			return wrkPingRate(b, address)
		}
	}
	race(b,
		contender{"hotpath", func(b *B) float64 {
			h := testbed.NewHotpathOf(b, newBuild(b), "")
			h.Command.CPUs = serverCPU
			return wrkPingRate(b, h.Start().Address)
		}},
		contender{"nginx", func(b *B) float64 { return wrkPingRate(b, startPingNginx(b)) }},
		contender{"gin.Default()", gin()},
		contender{"gin.New()", gin("-bare")},
	)
}

func hostStart(b *B) {
	const starts, settle = 20, 5 * time.Second
	start := func(b *B) (*testbed.Process, time.Duration) {
		h := testbed.NewHotpath(b, "")
		began := time.Now()
		p := h.Command.Start(b)
		// Process.WaitFor polls too seldom to time this.
		for ; !p.Exited() && time.Since(began) < testbed.Patience; time.Sleep(time.Millisecond) {
			if reply, err := testbed.Try(http.MethodGet, h.URL+"/readyz/ingest", ""); err == nil && reply.Status == http.StatusOK {
				return p, time.Since(began)
			}
		}
		b.Fatalf("hotpath did not become ready")
		return nil, 0
	}
	times := make([]time.Duration, starts)
	for i := range times {
		times[i] = scoped(b, func(b *B) time.Duration {
			_, took := start(b)
			return took.Round(100 * time.Microsecond)
		})
	}
	fmt.Printf("ready in %v (median of %d; slowest %v)\n", quantile(times, 0.5), starts, quantile(times, 1))

	p, _ := start(b)
	time.Sleep(settle)
	resident, _ := p.Memory()
	fmt.Printf("%.1f MB resident after %v idle\n", float64(resident)/1e6, settle)
}
