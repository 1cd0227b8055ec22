package server_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
	"hotpath/internal/testbed/frames"
)

func TestSlowAndIdleHTTP2ClientsTimeOut(t *testing.T) {
	t.Parallel()
	with := func(t *testing.T, timeout func(*server.Options) *time.Duration) *http2Rig {
		t.Parallel()
		return startHTTP2Rig(t, func(o *server.Options) {
			o.HeaderTimeout, o.BodyTimeout, o.WriteTimeout, o.IdleTimeout = time.Hour, time.Hour, time.Hour, time.Hour
			*timeout(o) = 50 * time.Millisecond
		})
	}
	t.Run("one that stops within a body", func(t *testing.T) {
		c := with(t, func(o *server.Options) *time.Duration { return &o.BodyTimeout }).dial()
		assert.Contains(t, string(c.Await(c.Post("/echo")).Body), "i/o timeout")
		sayHello(t, c)
	})
	t.Run("one whose window never opens", func(t *testing.T) {
		c := with(t, func(o *server.Options) *time.Duration { return &o.WriteTimeout }).dial(http2.Setting{ID: http2.SettingInitialWindowSize})
		assert.Equal(t, "INTERNAL_ERROR", c.Await(c.Get("/large")).Reset)
	})
	t.Run("one that does not read", func(t *testing.T) {
		rig := with(t, func(o *server.Options) *time.Duration { return &o.WriteTimeout })
		c := rig.dial(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 1 << 30})
		require.NoError(t, c.WriteWindowUpdate(0, 1<<30))
		testbed.WaitFor(t, "the server to hang up", func() bool {
			return c.WriteBlock(c.NewStream(), c.Encode("GET", "/large"), true) != nil
		})
		rig.waitForConnections(t, 0)
	})
	t.Run("one that idles, though not while it has a stream", func(t *testing.T) {
		rig := with(t, func(o *server.Options) *time.Duration { return &o.IdleTimeout })
		busy := rig.dial()
		held := busy.Get("/hold")
		<-rig.held
		assert.Equal(t, frames.GoAway{}, rig.dial().AwaitClose())
		rig.release()
		assert.Equal(t, "released", string(busy.Await(held).Body))
	})
}

func TestDrainSendsGoAwayAndAnswersTheRequestsThatCrossedIt(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t)
	c := rig.dial()
	held := c.Get("/hold")
	<-rig.held

	rig.Drain()
	crossing := c.Post("/echo")
	c.Until(func() bool { return len(c.Pings) > 0 })
	assert.EqualValues(t, math.MaxInt32, c.GoAways[0].LastStream)
	require.NoError(t, c.WritePing(true, c.Pings[0]))
	assert.Equal(t, "REFUSED_STREAM", c.Await(c.Get("/hello")).Reset, "the client knew by then")

	c.Data(crossing, "crossed", true)
	rig.release()
	assert.Equal(t, frames.GoAway{LastStream: crossing}, c.AwaitClose())
	assert.Equal(t, "crossed", string(c.Reply(crossing).Body))
	assert.Equal(t, "released", string(c.Reply(held).Body))
}

func TestADrainingServerAnswersANewHTTP2ClientBeforeItSendsItAway(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t)
	rig.Drain()
	c := rig.dial()
	c.Sync()
	assert.Empty(t, c.GoAways)
	sayHello(t, c)
	assert.Equal(t, frames.GoAway{LastStream: 1}, c.AwaitClose())
}

func TestShutdownWaitsForAnHTTP2HandlerWhoseClientHasLeft(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t)
	idle, gone := rig.dial(), rig.dial()
	gone.Get("/hold")
	<-rig.held
	require.NoError(t, gone.Conn.Close())

	done := rig.beginShutdown(t)
	idle.AwaitClose()
	assert.Len(t, idle.GoAways, 2)
	assert.Empty(t, done, "Shutdown returned while a handler was running")
	rig.release()
	assert.NoError(t, <-done)
}

func TestOnlyAnHTTP2ConnectionWithNoStreamGivesUpItsDescriptor(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t, func(o *server.Options) { o.Descriptors = server.NewDescriptors(2) })
	busy := rig.dial()
	held := busy.Get("/hold")
	<-rig.held
	idle := rig.dial()
	sayHello(t, idle)

	sayHello(t, rig.dial())

	idle.AwaitClose()
	rig.release()
	assert.Equal(t, "released", string(busy.Await(held).Body))
}
