package ingest

import (
	"net/http"
	"net/netip"
	"sync"
	"time"

	"hotpath/internal/platform/route"
)

// maxAddresses bounds the table of senders, to about 8 MB.
const maxAddresses = 100_000

// A bucket lets through some events a second, and a second's worth at once. It is the time at which
// it will be full again, so the zero bucket is full.
type bucket time.Duration

// wait is how long it is until the bucket takes that many events. A batch that would never fit is
// taken once the bucket is half full, and is paid off afterwards.
func (b bucket) wait(now time.Duration, events int, rate float64) time.Duration {
	needed := cost(events, rate)
	if needed > time.Second {
		needed = time.Second / 2
	}
	return max(0, time.Duration(b)-now+needed-time.Second)
}

func (b bucket) take(now time.Duration, events int, rate float64) bucket {
	return bucket(max(time.Duration(b), now) + cost(events, rate))
}

func cost(events int, rate float64) time.Duration {
	return time.Duration(float64(events) / rate * float64(time.Second))
}

// rateLimits has the buckets of all sources and addresses, which outlast a reload. They share a
// lock, so that a request takes from all of its buckets or from none.
type rateLimits struct {
	started time.Time

	mu        sync.Mutex
	bySource  map[string]bucket
	byAddress map[netip.Prefix]bucket
}

func newRateLimits() *rateLimits {
	return &rateLimits{started: time.Now(), bySource: map[string]bucket{}, byAddress: map[netip.Prefix]bucket{}}
}

// A demand is how many events of a request go to one source.
type demand struct {
	source *source
	events int
}

// admit takes a request's events from the buckets, or says which limit refuses them and for how long.
// perAddress is 0 for no limit.
func (l *rateLimits) admit(demands []demand, from netip.Addr, perAddress float64) (limited *source, refusal *route.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, sender, total := time.Since(l.started), senderOf(from), 0
	for _, d := range demands {
		total += d.events
	}
	if perAddress > 0 {
		if wait := l.byAddress[sender].wait(now, total, perAddress); wait > 0 {
			return demands[0].source, tooMany(wait, "address_rate_limit", "this address sends more than ingest.rate_limit_per_address, %v events a second", perAddress)
		}
	}
	for _, d := range demands {
		if d.source.RateLimit == 0 {
			continue
		}
		if wait := l.bySource[d.source.Name].wait(now, d.events, d.source.RateLimit); wait > 0 {
			return d.source, tooMany(wait, "rate_limit", "the source sends more than its rate_limit, %v events a second", d.source.RateLimit)
		}
	}

	if perAddress > 0 {
		l.makeRoomFor(sender)
		l.byAddress[sender] = l.byAddress[sender].take(now, total, perAddress)
	}
	for _, d := range demands {
		if d.source.RateLimit > 0 {
			l.bySource[d.source.Name] = l.bySource[d.source.Name].take(now, d.events, d.source.RateLimit)
		}
	}
	return nil, nil
}

// forget fills every bucket, so that what was owed at one rate is not paid off at another.
func (l *rateLimits) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.bySource)
	clear(l.byAddress)
}

// makeRoomFor forgets, if the table is full, the fullest bucket of a few. A sender that is being
// limited is therefore the last to go.
func (l *rateLimits) makeRoomFor(sender netip.Prefix) {
	if _, known := l.byAddress[sender]; known || len(l.byAddress) < maxAddresses {
		return
	}
	var fullest netip.Prefix
	seen := 0
	for other, b := range l.byAddress { // A map's order is random.
		if seen == 0 || b < l.byAddress[fullest] {
			fullest = other
		}
		seen++
		if seen == 8 {
			break
		}
	}
	delete(l.byAddress, fullest)
}

// senderOf takes a whole /64 for one sender, since any device on IPv6 can pick its address from that.
func senderOf(addr netip.Addr) netip.Prefix {
	sender, _ := addr.Prefix(min(64, addr.BitLen())) // That many bits always fit.
	return sender
}

func tooMany(wait time.Duration, code, format string, rate float64) *route.Error {
	refusal := route.Errorf(http.StatusTooManyRequests, code, format, rate)
	refusal.RetryAfter = wait
	return refusal
}
