package server_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

func TestAStreamOverTheLimitIsRefusedSoThatItsClientCanRetry(t *testing.T) {
	t.Parallel()
	c := startHTTP2Rig(t).dial()
	for range 250 {
		c.Post("/echo")
	}
	assert.Equal(t, "REFUSED_STREAM", c.Await(c.Get("/hello")).Reset)

	c.Data(499, "last", true)
	assert.Equal(t, "last", string(c.Await(499).Body))
	sayHello(t, c)
}

func TestResettingStreamsStartsNoMoreHandlersThanTheLimit(t *testing.T) {
	t.Parallel()
	var started atomic.Int32
	released := make(chan struct{})
	defer close(released)
	c := startHTTP2Rig(t, withRoute("/slow", func(*route.Reply, *route.Request) {
		started.Add(1)
		<-released
	})).dial()
	for range 700 {
		require.NoError(t, c.WriteRSTStream(c.Get("/slow"), http2.ErrCodeCancel))
	}
	c.Sync()

	assert.Len(t, c.Replies, 200, "these were refused")
	testbed.WaitFor(t, "the others to start", func() bool { return started.Load() == 500 })
}

func TestHeadersOverTheLimitGet431AndLeaveTheConnectionUsable(t *testing.T) {
	t.Parallel()
	c := startHTTP2Rig(t).dial()
	assert.Equal(t, http.StatusOK, c.Await(c.Get("/hello", "cookie", strings.Repeat("c", 60_000))).Status)
	for name, headers := range map[string][]string{
		"as sent":           {"cookie", strings.Repeat("c", 80_000)},
		"once decompressed": slices.Repeat([]string{"x-note", strings.Repeat("n", 3000)}, 10_000),
	} {
		reply := c.Await(c.Get("/hello", headers...))
		assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, reply.Status, name)
		assert.Contains(t, string(reply.Body), "64 KiB", name)
		sayHello(t, c)
	}
}

func TestAClientMayPingAndCancelWithoutEndWhileItsRequestsDoWork(t *testing.T) {
	t.Parallel()
	c := startHTTP2Rig(t).dial()
	for range 3000 {
		id := c.Get("/unchanged")
		c.Await(id)
		require.NoError(t, c.WriteRSTStream(id, http2.ErrCodeCancel))
		require.NoError(t, c.WritePing(false, [8]byte{}))
	}
	sayHello(t, c)
}
