package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

const (
	races         = 435
	racesWatched  = 20
	raceViewers   = 10_000
	raceDistricts = 12 // which make 1 KB
)

// A raceServer serves many documents, and is told of each update.
type raceServer struct {
	*liveServer
	update func(name string, document []byte)
	// target is the stream of some documents.
	target func(names []string) string
}

// A redisHotpath reads its documents from a Redis on the load's core.
type redisHotpath struct {
	*liveServer
	b     *B
	redis *redis.Client
}

func startRedisHotpath(b *B, pattern string, every time.Duration) redisHotpath {
	store := testbed.StartRedis(b)
	client := redis.NewClient(&redis.Options{Addr: store.Address, Password: store.Password})
	b.Cleanup(func() { _ = client.Close() })
	h := testbed.NewHotpath(b, fmt.Sprintf(`live: {refresh_tokens: [bench], documents: [{name: %q, url: %q, key: %[1]q, channel: changes, every: %[3]v}]}`, pattern, store.URL(), every))
	h.Command.CPUs = serverCPU
	h.Start().WaitFor("the channel", func() bool { return h.Metric("hotpath_live_channel_down") == 0 })
	return redisHotpath{&liveServer{name: "hotpath", address: h.Address, pid: h.PID()}, b, client}
}

func (h redisHotpath) storeAndRefresh(name string, document []byte) {
	testbed.Must(h.b, h.redis.Set(context.Background(), name, document, 0).Err())
	reply := testbed.Do(h.b, http.MethodPost, h.url("/v1/live/"+name+"/refresh"), "", "Authorization", "Bearer bench")
	if reply.Status != http.StatusOK {
		h.b.Fatalf("the refresh failed: %s", reply.Body)
	}
}

func (h redisHotpath) storeAndAnnounce(name string, document []byte) {
	testbed.Must(h.b, h.redis.Set(context.Background(), name, document, 0).Err())
	testbed.Must(h.b, h.redis.Publish(context.Background(), "changes", name).Err())
}

// startRacesHotpath also reads every race once a second, which is charged to it.
func startRacesHotpath(b *B) raceServer {
	h := startRedisHotpath(b, "race-{id}", time.Second)
	return raceServer{h.liveServer, h.storeAndRefresh, func(names []string) string { return "/v1/live-events?name=" + strings.Join(names, "&name=") }}
}

func startRacesNginx(b *B) raceServer {
	s := startLiveNginx(b, false)
	update := func(name string, document []byte) {
		testbed.Do(b, http.MethodPost, s.url("/race?name="+name), string(document))
	}
	return raceServer{s, update, func(names []string) string { return "/v1/live-events?names=" + strings.Join(names, ",") }}
}

// A raceCrowd counts the documents that all its viewers have received.
type raceCrowd struct {
	b       *B
	viewers [races]int
	// due is how many deliveries are outstanding. Whoever brings it to zero signals done.
	due  atomic.Int64
	done chan struct{}
}

func raceName(race int) string { return fmt.Sprint("race-", race) }

func gatherRaceCrowd(b *B, s raceServer) *raceCrowd {
	c := &raceCrowd{b: b, done: make(chan struct{}, 1)}
	var readers sync.WaitGroup
	b.Cleanup(readers.Wait)
	random := rand.New(rand.NewPCG(1, 0))
	c.await(raceViewers*racesWatched, func() {
		for range raceViewers {
			var names []string
			for _, race := range random.Perm(races)[:racesWatched] {
				c.viewers[race]++
				names = append(names, raceName(race))
			}
			stream := openStream(b, s.liveServer, s.target(names), false)
			readers.Go(func() { c.read(stream) })
		}
	})
	return c
}

func (c *raceCrowd) read(stream io.Reader) {
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(`{"districts":`)) && c.due.Add(-1) == 0 {
			c.done <- struct{}{}
		}
	}
}

func (c *raceCrowd) await(deliveries int, cause func()) {
	c.due.Store(int64(deliveries))
	cause()
	select {
	case <-c.done:
	case <-time.After(30 * time.Second):
		c.b.Fatalf("%d of %d deliveries are missing", c.due.Load(), deliveries)
	}
}

// liveRaces waits for each update to reach everyone before the next, so that every delivery is a
// write of its own. Updates that come together would share writes in Hotpath.
func liveRaces(b *B) {
	pinToLoadCPU(b)
	with := func(start func(*B) raceServer) func(*B) float64 {
		return func(b *B) float64 {
			s := start(b)
			_, idle := s.usage(b)
			for race := range races {
				s.update(raceName(race), route.Marshal(newElection(raceDistricts, 0)))
			}
			c := gatherRaceCrowd(b, s)
			rate := s.perCPUSecond(b, func() int {
				for race := range races {
					document := route.Marshal(newElection(raceDistricts, uint64(1+race)))
					c.await(c.viewers[race], func() { s.update(raceName(race), document) })
				}
				return raceViewers * racesWatched
			})
			_, loaded := s.usage(b)
			fmt.Printf("%-8s %6.0f deliveries a CPU-second, %4.1f KB a viewer\n", s.name, rate, (loaded-idle)/raceViewers)
			return rate
		}
	}
	fmt.Printf("hotpath / nginx: %.2fx\n", medianRatio(b, liveRounds, with(startRacesHotpath), with(startRacesNginx)))
}
