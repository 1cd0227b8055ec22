package console

import (
	"slices"
	"time"
)

// History is the last five minutes of requests.
type History struct {
	// Points are oldest first.
	Points []Point `json:"points"`
	// LastMinute covers the same routes as Points. Routes has every route that was used in that minute.
	LastMinute Traffic            `json:"last_minute"`
	Routes     map[string]Traffic `json:"routes"`
}

// A Point is the traffic between the previous point and Time.
type Point struct {
	Time    time.Time `json:"time"`
	Traffic `json:",inline"`
}

// Traffic is the requests that were answered in some seconds.
type Traffic struct {
	Seconds      float64 `json:"seconds"`
	Requests     float64 `json:"requests"`
	ClientErrors float64 `json:"client_errors"`
	ServerErrors float64 `json:"server_errors"`
	// The latencies are nil without requests.
	P50 *float64 `json:"p50_ms"`
	P99 *float64 `json:"p99_ms"`
}

type tally struct {
	requests, clientErrors, serverErrors float64
	// denied counts the client errors that are a 401 or a 403.
	denied float64
	// within counts the requests that took no longer than each bound, and lastly all that were timed.
	within []float64
}

func (t tally) timed() float64 {
	if len(t.within) == 0 {
		return 0
	}
	return t.within[len(t.within)-1]
}

// plus returns t + sign*other.
func (t tally) plus(other tally, sign float64) tally {
	within := make([]float64, max(len(t.within), len(other.within)))
	copy(within, t.within)
	for i, n := range other.within {
		within[i] += sign * n
	}
	return tally{
		requests:     t.requests + sign*other.requests,
		clientErrors: t.clientErrors + sign*other.clientErrors,
		serverErrors: t.serverErrors + sign*other.serverErrors,
		denied:       t.denied + sign*other.denied,
		within:       within,
	}
}

// quantile is in milliseconds. It estimates as Prometheus does: evenly within a bucket, and at the
// last bound for whatever took longer.
func (t tally) quantile(q float64, bounds []float64) *float64 {
	rank := q * t.timed()
	if rank == 0 {
		return nil
	}
	i := slices.IndexFunc(t.within, func(n float64) bool { return n >= rank })
	if i == len(bounds) {
		return new(1000 * bounds[i-1])
	}
	var from, below float64
	if i > 0 {
		from, below = bounds[i-1], t.within[i-1]
	}
	return new(1000 * (from + (bounds[i]-from)*(rank-below)/(t.within[i]-below)))
}

// history reports on one route, or with "" on all together.
func (r *recorder) history(only string) History {
	r.mu.Lock()
	defer r.mu.Unlock()
	traffic := func(t tally, length time.Duration) Traffic {
		return Traffic{length.Seconds(), t.requests, t.clientErrors, t.serverErrors, t.quantile(0.5, r.bounds), t.quantile(0.99, r.bounds)}
	}
	var (
		h            = History{Routes: map[string]Traffic{}}
		minute       tally
		minuteLength time.Duration
		byRoute      = map[string]tally{}
	)
	for i, s := range r.spans {
		var sum tally
		for name, t := range s.routes {
			if only == "" || name == only {
				sum = sum.plus(t, 1)
			}
		}
		h.Points = append(h.Points, Point{s.end.UTC(), traffic(sum, s.length)})
		if i >= len(r.spans)-int(time.Minute/interval) {
			minute, minuteLength = minute.plus(sum, 1), minuteLength+s.length
			for name, t := range s.routes {
				byRoute[name] = byRoute[name].plus(t, 1)
			}
		}
	}
	h.LastMinute = traffic(minute, minuteLength)
	for name, t := range byRoute {
		h.Routes[name] = traffic(t, minuteLength)
	}
	return h
}
