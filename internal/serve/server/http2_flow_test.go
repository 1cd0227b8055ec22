package server_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
	"hotpath/internal/testbed/frames"
)

const defaultWindow = 1<<16 - 1

func TestLargeBodiesCrossOneHTTP2ConnectionInBothDirectionsAtOnce(t *testing.T) {
	t.Parallel()
	client, url := startHTTP2Rig(t).client()
	var uploads sync.WaitGroup
	for i, size := range []int{8 << 20, 10_000_000, 1 << 20, defaultWindow, defaultWindow + 1, 1} {
		uploads.Go(func() {
			sent := make([]byte, size)
			_, _ = rand.Read(sent)
			var body io.Reader = bytes.NewReader(sent)
			if i%2 == 1 {
				body = io.MultiReader(body) // which hides its length
			}
			response, err := client.Post(url+"/echo", "", body)
			if assert.NoError(t, err) {
				defer response.Body.Close()
				received, err := io.ReadAll(response.Body)
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(sent, received), "%d bytes came back for %d", len(received), size)
			}
		})
	}
	uploads.Wait()
}

func TestAReplyStaysWithinTheClientsWindowsAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	sent := make(chan struct{})
	c := startHTTP2Rig(t, withRoute("/counted", func(w *route.Reply, _ *route.Request) {
		w.Body, w.Sent = make([]byte, 100_000), func() { close(sent) }
	})).dial(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 1000})
	id := c.Get("/counted")
	stopsAt := func(size int) {
		t.Helper()
		c.Until(func() bool { return len(c.Reply(id).Body) >= size })
		c.Sync()
		require.Len(t, c.Reply(id).Body, size)
	}
	stopsAt(1000)
	sayHello(t, c)

	// A smaller setting takes the stream's window to -900.
	require.NoError(t, c.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 100}))
	require.NoError(t, c.WriteWindowUpdate(id, 1000))
	stopsAt(1100)

	require.NoError(t, c.WriteWindowUpdate(id, 1<<20))
	stopsAt(defaultWindow - len("hello"))
	select {
	case <-sent:
		t.Error("the handler was told that its reply had been sent")
	default:
	}

	require.NoError(t, c.WriteWindowUpdate(0, 1<<20))
	assert.Len(t, c.Await(id).Body, 100_000)
	<-sent
}

// fill sends a stream all of its first window.
func fill(c *frames.Client, id uint32) {
	for left := defaultWindow; left > 0; left -= frames.MaxFrameSize {
		c.Data(id, strings.Repeat("x", min(left, frames.MaxFrameSize)), false)
	}
}

func neverReads(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestAHandlerThatDoesNotReadHoldsUpNoOtherUpload(t *testing.T) {
	t.Parallel()
	c := startHTTP2Rig(t, withMount("/deaf", neverReads)).dial()
	var deaf uint32
	for range 20 {
		deaf = c.Post("/deaf")
		fill(c, deaf)
	}
	id := c.Post("/echo")
	c.Data(id, "through", true)
	assert.Equal(t, "through", string(c.Await(id).Body))

	assert.Zero(t, c.Windows[deaf])
	c.Data(deaf, "x", false)
	assert.Equal(t, "FLOW_CONTROL_ERROR", c.Await(deaf).Reset)
}

func TestAllConnectionsShareOneBudgetForTheirWindows(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t, withMount("/deaf", neverReads))
	claim := func() *frames.Client {
		c := rig.dial()
		for range 100 {
			c.Post("/deaf")
		}
		c.Sync()
		return c
	}
	var clients []*frames.Client
	total := 0
	for range 10 {
		c := claim()
		assert.LessOrEqual(t, defaultWindow+c.Windows[0], 4<<20)
		total += c.Windows[0]
		clients = append(clients, c)
	}
	assert.InDelta(t, 32<<20, total, frames.MaxFrameSize)

	client, url := rig.client()
	response, err := client.Post(url+"/echo", "", bytes.NewReader(make([]byte, 1<<20)))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.EqualValues(t, 1<<20, response.ContentLength, "an upload goes on while the budget is spent")

	last := clients[len(clients)-1]
	fill(last, 1)
	last.Data(3, strings.Repeat("x", frames.MaxFrameSize), false)
	assert.Equal(t, http2.ErrCodeFlowControl, last.AwaitClose().Code)

	require.NoError(t, clients[0].Conn.Close())
	testbed.WaitFor(t, "the closed connection's share to be lent again", func() bool { return claim().Windows[0] > 1<<20 })
}

func TestPaddingAndDroppedBodiesGiveTheirWindowBack(t *testing.T) {
	t.Parallel()
	c := startHTTP2Rig(t).dial()
	used := 0
	spend := func(size int) {
		used += size
		c.Until(func() bool { return defaultWindow+c.Windows[0] >= used })
	}
	for range 20 {
		unread := c.Post("/hello", "content-length", "20000")
		spend(10_000)
		c.Data(unread, strings.Repeat("x", 10_000), false)
	}
	id := c.Post("/echo", "content-length", "1000")
	for i := 1; i <= 1000; i++ {
		spend(257)
		c.Until(func() bool { return defaultWindow+c.Windows[id] >= i*257 })
		require.NoError(t, c.WriteDataPadded(id, i == 1000, []byte("x"), make([]byte, 255)))
	}
	assert.Len(t, c.Await(id).Body, 1000)
}
