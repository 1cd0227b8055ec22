package server_test

import (
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

func (c *wireConn) wayNow() wayIn { return wayIn(c.ask(wireRequest("GET /way", "")).Body) }

// enterEachLoop relies on connections being dealt out in turn.
func (rig *laneRig) enterEachLoop(t *testing.T) (clients []*wireConn) {
	for range goruntime.Cores() {
		clients = append(clients, rig.enter(t, byLoop))
	}
	return clients
}

// lanes counts the process's goroutines that serve a connection, so a test that calls it is not parallel.
func lanes() int {
	stacks := make([]byte, 8<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "server.(*lane).run(")
}

func TestAnIdleConnectionKeepsNoGoroutine(t *testing.T) {
	rig := startLaneRig(t)
	var clients []*wireConn
	for range 20 {
		clients = append(clients, rig.enter(t, byLoop))
		require.Equal(t, byLoop, clients[len(clients)-1].wayNow())
	}
	assert.Zero(t, lanes())

	long := strings.Repeat("b", 20_000)
	for _, c := range clients {
		require.Equal(t, long, c.ask(wireRequest("POST /echo", long)).Body)
	}
	testbed.WaitFor(t, "the lanes to end", func() bool { return lanes() == 0 })
	for _, c := range clients {
		assert.Equal(t, byLoop, c.wayNow())
	}
	assert.EqualValues(t, len(clients), rig.metric(t, "hotpath_http_connections", nil))
}

func TestABusyConnectionReturnsToTheLoop(t *testing.T) {
	t.Parallel()
	c := startLaneRig(t).enter(t, byLoop)
	require.Len(t, c.ask(wireRequest("GET /large", "")).Body, 1<<20)
	for asked := 0; c.wayNow() != byLoop; asked++ {
		require.Less(t, asked, 100)
	}
}

func TestNoClientHoldsUpTheOthersOnItsLoop(t *testing.T) {
	t.Parallel()
	var finished atomic.Int32
	rig := startLaneRig(t, withRoute("/some", func(w *route.Reply, _ *route.Request) {
		w.Body, w.Sent = []byte(strings.Repeat("s", 30_000)), func() { finished.Add(1) }
	}))
	others := rig.enterEachLoop(t)
	waiting, halfSent, deaf := rig.enter(t, byLoop), rig.enter(t, byLoop), rig.enter(t, byLoop)
	deaf.wayNow()
	waiting.send(wireRequest("GET /hold", ""))
	<-rig.held
	halfSent.send(wireRequest("POST /echo", "", "Content-Length: 8") + "half")
	// Each request comes alone, so the connection stays on the loop until its socket is full.
	asked := 0
	for ; int(finished.Load()) == asked; asked++ {
		deaf.send(wireRequest("GET /some", ""))
		for _, other := range others {
			require.Equal(t, byLoop, other.wayNow())
			require.Equal(t, byLoop, other.wayNow()) // This comes in a later pass than the deaf client's request.
		}
	}

	for range asked {
		require.Equal(t, strings.Repeat("s", 30_000), deaf.receive("GET").Body)
	}
	assert.Equal(t, "halfhalf", halfSent.ask("half").Body)
	rig.release()
	assert.Equal(t, "released", waiting.receive("GET").Body)
	testbed.WaitFor(t, "each reply to be finished once", func() bool { return int(finished.Load()) == asked })
}

func TestWhatComesWhileAReplyIsPostponedIsServedAfterIt(t *testing.T) {
	t.Parallel()
	rig := startLaneRig(t)
	c := rig.enter(t, byRound)
	c.send(wireRequest("GET /hold", ""))
	<-rig.held
	c.send(wireRequest("POST /echo", "next"))
	require.NoError(t, c.CloseWrite())
	for _, other := range rig.enterEachLoop(t) { // By then its loop has been told.
		other.wayNow()
	}

	rig.release()
	assert.Equal(t, "released", c.receive("GET").Body)
	assert.Equal(t, "next", c.receive("POST").Body)
	assert.Empty(t, c.rest())
}

func TestAClientThatHasResetItsConnectionKeepsItsAddress(t *testing.T) {
	t.Parallel()
	read, reset, from := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	rig := startLaneRig(t, func(o *server.Options) {
		o.Routes = append(o.Routes, route.Route{Name: "test", Path: "/decline", Methods: []string{http.MethodGet},
			Attempt: func(*route.Reply, *route.Request) bool {
				close(read)
				<-reset
				return false
			},
			Handler: func(*route.Reply, *route.Request) {},
		})
		o.Mounts = append(o.Mounts, route.Mount{Name: "test", Pattern: "GET /mounted", Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			from <- r.RemoteAddr
		})})
	})
	clients := append(rig.enterEachLoop(t), rig.enter(t, byLoop))
	holder, c := clients[0], clients[len(clients)-1] // They share a loop.
	c.wayNow()
	holder.send(wireRequest("GET /decline", ""))
	<-read
	c.send(wireRequest("GET /mounted", ""))
	require.NoError(t, c.SetLinger(0))
	require.NoError(t, c.Close())
	close(reset)
	assert.Equal(t, c.LocalAddr().String(), <-from)
}

// A numberer answers each request with its query, and notes its largest round.
type numberer struct{ largest atomic.Int32 }

func (n *numberer) Complete(replies []*route.Reply) {
	if size := int32(len(replies)); size > n.largest.Load() {
		n.largest.Store(size)
	}
	for _, w := range replies {
		w.Body = []byte(w.Postponed.Work.(string))
	}
}

func TestRequestsThatAreReadyTogetherShareARoundAndKeepTheirOwnReplies(t *testing.T) {
	t.Parallel()
	var completer numberer
	allSent := make(chan struct{})
	rig := startLaneRig(t, func(o *server.Options) {
		o.Routes = append(o.Routes, route.Route{Name: "test", Path: "/number", Methods: []string{http.MethodGet}, Attempt: func(w *route.Reply, r *route.Request) bool {
			<-allSent
			w.Postponed = route.Postponed{To: &completer, Work: r.Query}
			return true
		}})
	})
	clients := make([]*wireConn, 4*goruntime.Cores())
	for i := range clients {
		clients[i] = rig.enter(t, byLoop)
		clients[i].wayNow()
	}
	for i, c := range clients {
		c.send(wireRequest("GET /number?"+strconv.Itoa(i), ""))
	}
	close(allSent)
	for i, c := range clients {
		assert.Equal(t, strconv.Itoa(i), c.receive("GET").Body)
	}
	assert.Greater(t, completer.largest.Load(), int32(1))
}
