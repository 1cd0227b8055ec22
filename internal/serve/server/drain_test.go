package server_test

import (
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

// beginShutdown returns once the port is closed. Shutdown's result arrives on the channel.
func (rig *laneRig) beginShutdown(t *testing.T) <-chan error {
	done := make(chan error, 1)
	go func() { done <- rig.Shutdown(t.Context()) }()
	testbed.WaitFor(t, "the port to close", func() bool {
		conn, err := net.Dial("tcp", rig.Addr().String())
		return err != nil || conn.Close() != nil
	})
	return done
}

func TestADrainingServerAnswersAndSendsClientsAway(t *testing.T) {
	overHTTP1(t, func(t *testing.T, way wayIn) {
		rig := startLaneRig(t)
		old := rig.enter(t, way)
		rig.Drain()
		for _, c := range []*wireConn{old, dialWire(t, rig.Addr())} {
			reply := c.ask(wireRequest("GET /hello", ""))
			assert.Equal(t, "hello", reply.Body)
			assert.True(t, reply.Closes)
			assert.Empty(t, c.rest())
		}
	})
}

func TestShutdownClosesIdleConnectionsAndWaitsForBusyOnes(t *testing.T) {
	overHTTP1(t, func(t *testing.T, way wayIn) {
		rig := startLaneRig(t)
		idle, busy := rig.enter(t, way), rig.enter(t, way)
		busy.send(wireRequest("GET /hold", ""))
		<-rig.held

		done := rig.beginShutdown(t)
		assert.Empty(t, idle.rest())
		assert.Empty(t, done, "Shutdown returned with a request in flight")

		rig.release()
		reply := busy.receive("GET")
		assert.Equal(t, "released", reply.Body)
		assert.True(t, reply.Closes)
		assert.NoError(t, <-done)
	})
}

func TestShutdownLetsABodyFinishArriving(t *testing.T) {
	overHTTP1(t, func(t *testing.T, way wayIn) {
		rig := startLaneRig(t)
		idle, c := rig.enter(t, way), rig.enter(t, way)
		// Sent in one piece, the second request has been read by the time the first is answered.
		c.ask(wireRequest("GET /hello", "") + wireRequest("POST /echo", "", "Content-Length: 8") + "half")

		done := rig.beginShutdown(t)
		assert.Empty(t, idle.rest())
		assert.Equal(t, "halfhalf", c.ask("half").Body)
		assert.NoError(t, <-done)
	})
}

func TestShutdownCutsWhatIsLeftWhenItsTimeIsUp(t *testing.T) {
	overHTTP1(t, func(t *testing.T, way wayIn) {
		rig := startLaneRig(t)
		c := rig.enter(t, way)
		c.send(wireRequest("GET /hold", ""))
		<-rig.held

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorIs(t, rig.Shutdown(ctx), context.Canceled)
		assert.Empty(t, c.rest())
	})
}

func TestShutdownWaitsForAHijackedConnection(t *testing.T) {
	t.Parallel()
	hijacked := make(chan net.Conn, 1)
	rig := startLaneRig(t, func(o *server.Options) {
		o.Mounts = []route.Mount{{Name: "hijack", Pattern: "/hijack", Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, err := http.NewResponseController(w).Hijack()
			assert.NoError(t, err)
			hijacked <- conn
		})}}
	})
	idle, c := rig.enter(t, byNetHTTP), rig.enter(t, byFastLane)
	c.send(wireRequest("GET /hijack", ""))
	conn := <-hijacked

	done := rig.beginShutdown(t)
	assert.Empty(t, idle.rest())
	assert.Empty(t, done, "Shutdown returned with a connection open")

	_, err := conn.Write([]byte("goodbye"))
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	assert.Equal(t, "goodbye", c.rest())
	assert.NoError(t, <-done)
}
