package server_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/serve/server"
	"hotpath/internal/serve/server/quota"
	"hotpath/internal/testbed"
	"hotpath/internal/testbed/frames"
)

func withMemory(pool *quota.Pool) func(*server.Options) {
	return func(o *server.Options) { o.Memory = pool }
}

func waitUntilUnused(t *testing.T, pool *quota.Pool) {
	testbed.WaitFor(t, "the memory to come back", func() bool { return pool.Used() == 0 })
}

func TestStreamsThatHoldTheMemoryAreResetAndAnOlderUploadIsNot(t *testing.T) {
	longHead := slices.Repeat([]string{"a", ""}, 1900)
	for name, stall := range map[string]func(c *frames.Client) uint32{
		"bodies that never come":        func(c *frames.Client) uint32 { return c.Post("/echo") },
		"windows that never open":       func(c *frames.Client) uint32 { return c.Get("/hello") },
		"refusals that are never taken": func(c *frames.Client) uint32 { return c.Get("/absent") },
		"long heads at a slow handler":  func(c *frames.Client) uint32 { return c.Get("/slow", longHead...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := quota.NewPool(200 << 10)
			slow := withMount("/slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
			rig := startHTTP2Rig(t, withMemory(pool), slow)
			honest := rig.dial()
			upload := honest.Post("/echo")
			honest.Sync()

			greedy := rig.dial(http2.Setting{ID: http2.SettingInitialWindowSize})
			for range 20 {
				stall(greedy)
			}
			assert.Equal(t, "ENHANCE_YOUR_CALM", greedy.Await(1).Reset)

			honest.Data(upload, "late", true)
			assert.Equal(t, "late", string(honest.Await(upload).Body))
			assert.Contains(t, rig.log.String(), "stalled requests")
			require.NoError(t, greedy.Conn.Close())
			waitUntilUnused(t, pool)
		})
	}
}

func TestAHeaderBlockThatHoldsTheMemoryEndsItsConnection(t *testing.T) {
	t.Parallel()
	pool := quota.NewPool(32 << 10)
	c := startHTTP2Rig(t, withMemory(pool)).dial()
	block := c.Encode("GET", "/hello", slices.Repeat([]string{"a", ""}, 1900)...)
	require.NoError(t, c.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block}))
	testbed.WaitFor(t, "the block to be charged", func() bool { return pool.Used() > 0 })
	c.AwaitClose()
	waitUntilUnused(t, pool)
}

func TestRequestsThatWaitForTheirHandlersTakeNoneOfTheMemory(t *testing.T) {
	t.Parallel()
	pool := quota.NewPool(1)
	rig := startHTTP2Rig(t, withMemory(pool))
	c := rig.dial()
	for range 100 {
		c.Get("/hold")
		<-rig.held
	}
	assert.Zero(t, pool.Used())
}

func TestAnHTTP1HeadCountsUntilItsRequestEnds(t *testing.T) {
	t.Parallel()
	pool := quota.NewPool(1 << 20)
	rig := startLaneRig(t, withMemory(pool))
	var head strings.Builder
	head.WriteString("GET /hello HTTP/1.1\r\nHost: a\r\n")
	for i := range 5000 {
		fmt.Fprintf(&head, "h%d:\r\n", i)
	}
	begin := func() net.Conn {
		c, err := net.Dial("tcp", rig.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = c.Close() })
		_, err = io.WriteString(c, head.String())
		require.NoError(t, err)
		return c
	}

	first := begin()
	testbed.WaitFor(t, "the head to be charged", func() bool { return pool.Used() > 600<<10 })
	second := begin()
	reply, _ := io.ReadAll(first)
	assert.Empty(t, reply, "the older and larger is cut off")

	_, err := io.WriteString(second, "\r\n")
	require.NoError(t, err)
	status := make([]byte, len("HTTP/1.1 200"))
	_, err = io.ReadFull(second, status)
	require.NoError(t, err)
	assert.Equal(t, "HTTP/1.1 200", string(status))
	waitUntilUnused(t, pool)
}
