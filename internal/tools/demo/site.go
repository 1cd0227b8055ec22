package demo

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"hotpath/internal/platform/route"
)

const articles = 300

// retiredPlan is one that the destination turns down.
const retiredPlan = "Student"

// The monolith refuses events for a part of each cycle, so that there is a backlog to look at.
const cycle, outageFrom, outageTo = 2 * time.Minute, 40 * time.Second, 52 * time.Second

type object = map[string]any

var (
	sections  = []string{"Local", "Politics", "Sport", "Weather", "Culture"}
	headlines = []string{"Council votes on the bridge", "Turnout is up in the north", "Rovers win in extra time", "Snow by the weekend", "The old cinema reopens"}
)

func articleKey(id int) string { return fmt.Sprintf("%d.json", id) }

func article(id int) []byte {
	return route.Marshal(object{"id": id, "section": sections[id%len(sections)], "headline": headlines[id%len(headlines)]})
}

// newMonolith is the site as it was before Hotpath: right, and slow.
func newMonolith(started time.Time) http.Handler {
	mux := newShop(math.Round, 20*time.Millisecond)
	mux.HandleFunc("GET /results.json", func(w http.ResponseWriter, _ *http.Request) {
		route.SendJSON(w, results(int(time.Since(started)/(2*time.Second))+1))
	})
	mux.HandleFunc("POST /events", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if at := time.Since(started) % cycle; outageFrom <= at && at < outageTo {
			http.Error(w, "the demo's monolith is restarting, on purpose", http.StatusServiceUnavailable)
		}
	})
	// This stands for another company's tool.
	mux.HandleFunc("POST /conversions", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(retiredPlan)) {
			http.Error(w, "unknown product", http.StatusUnprocessableEntity)
		}
	})
	return mux
}

// newCandidate is the replacement: fast, but it cuts off the cents that the monolith rounds.
func newCandidate() http.Handler { return newShop(math.Floor, time.Millisecond) }

// newShop serves the routes that are being carved. Each takes from one to two times delay.
func newShop(round func(float64) float64, delay time.Duration) *http.ServeMux {
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(n int) object) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			n, err := strconv.ParseUint(r.PathValue("n"), 10, 16)
			if err != nil {
				route.Errorf(http.StatusBadRequest, "invalid_number", "the path must end in a number from 0 to 65535").Send(w)
				return
			}
			time.Sleep(delay + rand.N(delay))
			route.SendJSON(w, answer(int(n)))
		})
	}
	handle("GET /quotes/{n}", func(seats int) object {
		net, discount := float64(seats*1299), 0.0
		if seats >= 10 {
			discount = round(net * 0.15)
		}
		return object{"plan": "Team", "seats": seats, "currency": "EUR", "discount_cents": discount, "total_cents": net - discount}
	})
	handle("GET /related/{n}", func(id int) object {
		return object{"article": id, "related": []int{(id + 5) % articles, (id + 10) % articles, (id + 15) % articles}}
	})
	return mux
}

// results is an election count in which one more district reports with each version.
func results(version int) object {
	districts := make([]object, 8)
	for i := range districts {
		reports := (version + i) / len(districts)
		districts[i] = object{"name": fmt.Sprint("District ", i+1), "harbour": reports * (310 + 17*i), "meadow": reports * (420 - 13*i)}
	}
	return object{"version": version, "districts": districts}
}

// A standIn is a server on a free loopback port.
type standIn struct {
	url    string
	server *http.Server
	done   sync.WaitGroup
}

func serve(handler http.Handler) (*standIn, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the demo needs a port on loopback: %w", err)
	}
	s := &standIn{url: "http://" + listener.Addr().String(), server: &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}}
	s.done.Go(func() { _ = s.server.Serve(listener) }) // It ends only by close.
	return s, nil
}

func (s *standIn) close() {
	_ = s.server.Close()
	s.done.Wait()
}
