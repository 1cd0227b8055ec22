package server

import "time"

// A sync costs as much as some twenty requests, and a small group compresses badly. So while a crowd is
// sending, a round lingers for more requests. A few clients never wait for that.
const (
	// A crowd is that many different connections within the window.
	crowdSize   = 256
	crowdWindow = 100 * time.Millisecond
	// A round lingers until it has ampleRound requests, or its first has waited for maxLinger.
	ampleRound = 128
	maxLinger  = 5 * time.Millisecond
	// lingerStep is how often it looks. A loop that waits for no packet meanwhile is woken by none.
	lingerStep = time.Millisecond
)

// A crowd counts the connections whose requests are postponed. The zero value has seen none.
type crowd struct {
	// window is the number of the present one, counted from 1 at processStart.
	window          int64
	count, previous int
}

// note counts a connection, once in each window. counted is that connection's own.
func (c *crowd) note(counted *int64, now time.Time) {
	if window := int64(now.Sub(processStart)/crowdWindow) + 1; window > c.window {
		if window > c.window+1 {
			c.count = 0
		}
		*c = crowd{window: window, previous: c.count}
	}
	if *counted != c.window {
		*counted = c.window
		c.count++
	}
}

func (c *crowd) isLarge() bool { return max(c.count, c.previous) >= crowdSize }
