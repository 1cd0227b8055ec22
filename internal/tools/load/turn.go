package load

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// redialPause keeps a closed loop from spinning on a port that refuses it.
const redialPause = 2 * time.Millisecond

// A turn is one spell of load on one target.
type turn struct {
	*endpoint
	level
	// duration and requests bound the turn. One of them may be 0.
	duration time.Duration
	requests int64
	ramp     time.Duration
	timeout  time.Duration
	// roundTrip is the idle one, from which an open loop guesses how many connections it needs.
	roundTrip time.Duration
	tally     *tally
}

func (t *turn) run(ctx context.Context) {
	switch {
	case t.workload.watches:
		t.watch(ctx)
	case t.rate > 0:
		t.openLoop(ctx)
	default:
		t.closedLoop(ctx)
	}
}

// measure runs load, which starts now and is to start no request after end. Replies that are
// still owed then are waited for, so that the slowest cannot go uncounted.
func (t *turn) measure(ctx context.Context, load func(start, end time.Time)) {
	start, cpuBefore := time.Now(), cpuTime()
	from, end := start, start.Add(maxDuration)
	if t.duration > 0 {
		end = start.Add(t.ramp + t.duration)
	}
	if t.requests == 0 { // else they might all be spent on the ramp
		from = start.Add(t.ramp)
	}
	t.tally.from = from

	load(start, end)

	stopped := time.Now()
	t.tally.cpu = ratio((cpuTime() - cpuBefore).Seconds(), stopped.Sub(start).Seconds()*float64(runtime.GOMAXPROCS(0)))
	// A last request that times out must not thin the rate, so time ends with the last success.
	if ctx.Err() == nil && stopped.After(end) {
		stopped = end
		if t.tally.lastOK.After(end) {
			stopped = t.tally.lastOK
		}
	}
	t.tally.elapsed = max(stopped.Sub(from), 0)
}

// send makes and records one request, unless an interrupt cuts it short. It returns the time.
func (t *turn) send(ctx context.Context, c *client, due time.Time) (time.Time, error) {
	err := c.do(ctx, due.Add(t.timeout))
	now := time.Now()
	if err == nil || ctx.Err() == nil {
		t.tally.record(due, now, err)
	}
	return now, err
}

// connected returns n clients whose handshakes are over before the clock starts. One that could
// not connect tries again for its first request, which then counts the failure.
func (t *turn) connected(ctx context.Context, n int) []*client {
	clients := make([]*client, n)
	deadline := time.Now().Add(t.timeout)
	var dialing sync.WaitGroup
	for i := range clients {
		clients[i] = &client{endpoint: t.endpoint}
		if t.ramp == 0 {
			dialing.Go(func() { _ = clients[i].connect(ctx, deadline) })
		}
	}
	dialing.Wait()
	return clients
}

// joinAt is when the i-th connection starts.
func (t *turn) joinAt(start time.Time, i int) time.Time {
	return start.Add(time.Duration(float64(t.ramp) * float64(i) / float64(t.connections)))
}

// closedLoop has each connection send a request as soon as its last is answered.
func (t *turn) closedLoop(ctx context.Context) {
	clients := t.connected(ctx, t.connections)
	// Connections that are still waiting to join need not once the requests are spent.
	joining, spent := context.WithCancel(ctx)
	defer spent()
	var started atomic.Int64
	t.measure(ctx, func(start, end time.Time) {
		var senders sync.WaitGroup
		for i, c := range clients {
			senders.Go(func() {
				defer c.close()
				sleepUntil(joining, t.joinAt(start, i))
				for now := time.Now(); now.Before(end) && ctx.Err() == nil; {
					if t.requests > 0 && started.Add(1) > t.requests {
						spent()
						return
					}
					var err error
					now, err = t.send(ctx, c, now)
					if err != nil && c.conn == nil {
						sleepUntil(ctx, now.Add(redialPause))
						now = time.Now()
					}
				}
			})
		}
		senders.Wait()
	})
}

// sleepUntil returns early if ctx ends.
func sleepUntil(ctx context.Context, at time.Time) {
	if wait := time.Until(at); wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}
