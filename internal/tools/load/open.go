package load

import (
	"context"
	"math"
	"sync"
	"time"
)

const (
	// staleAfter is how long an idle connection is trusted. Node closes one after five seconds, and
	// a request that meets that close would be a failure of our making.
	staleAfter = 4 * time.Second
	// hiccup is the stall that the connections opened beforehand can absorb. Without that room a
	// brief stall sets off handshakes, which cost more than requests and so prolong it.
	hiccup = 50 * time.Millisecond
)

// openLoop sends on a fixed schedule, whatever the server does. Latency runs from when a request
// was due, so a stall shows in every request that it held up and not only in those on the wire.
func (t *turn) openLoop(ctx context.Context) {
	planned := t.requests
	if fit := int64(math.Ceil(t.rate * t.duration.Seconds())); planned == 0 || fit > 0 && fit < planned {
		planned = fit
	}
	expected := int64(math.Ceil(t.rate * (2*t.roundTrip + hiccup).Seconds()))
	idle := &pool{endpoint: t.endpoint}
	for _, c := range t.connected(ctx, int(min(expected, planned, int64(t.connections)))) {
		idle.put(c, time.Now())
	}
	defer idle.close()

	t.measure(ctx, func(start, end time.Time) {
		dueAt := func(n int64) time.Time { return start.Add(time.Duration(float64(n) / t.rate * float64(time.Second))) }
		// Senders are reused, since growing a new goroutine's stack costs as much as a request.
		queue := make(chan time.Time)
		var senders sync.WaitGroup
		defer senders.Wait()
		defer close(queue)
		hired := 0
		for n := range planned {
			due := dueAt(n)
			sleepUntil(ctx, due)
			if ctx.Err() != nil || due.After(end) || t.missedTarget(planned) {
				return
			}
			select {
			case queue <- due:
				continue
			default:
			}
			if hired == t.connections {
				queue <- due // A sender comes free by the timeout of a request that was due earlier.
				continue
			}
			hired++
			senders.Go(func() {
				for more := true; more; due, more = <-queue {
					t.sendDue(ctx, idle, due)
				}
			})
		}
		// The last request has its share of time too, or a short run would seem to beat its rate.
		if last := dueAt(planned); last.Before(end) {
			end = last
		}
		sleepUntil(ctx, end)
	})
}

func (t *turn) sendDue(ctx context.Context, idle *pool, due time.Time) {
	now := time.Now()
	if now.Sub(due) >= t.timeout {
		t.tally.record(due, now, errNotSent)
		return
	}
	c := idle.get(now)
	ended, _ := t.send(ctx, c, due)
	idle.put(c, ended)
}

// missedTarget reports that a step of a search can no longer pass, so more load would only pile up.
func (t *turn) missedTarget(planned int64) bool {
	if t.tally.patience == 0 {
		return false
	}
	_, _, misses := t.tally.counts()
	return misses > planned/100
}

// A pool holds idle clients. They are used in rotation, which keeps all of them from going stale.
type pool struct {
	*endpoint
	mu   sync.Mutex
	idle []idleClient
}

type idleClient struct {
	*client
	since time.Time
}

func (p *pool) get(now time.Time) *client {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		oldest := p.idle[0]
		p.idle = p.idle[1:]
		if now.Sub(oldest.since) <= staleAfter {
			return oldest.client
		}
		oldest.close()
	}
	return &client{endpoint: p.endpoint}
}

func (p *pool) put(c *client, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, idleClient{c, now})
}

func (p *pool) close() {
	for _, c := range p.idle {
		c.close()
	}
}
