package server_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/testbed/frames"
)

// together sends what the function writes as one TLS record.
func together(t *testing.T, c *frames.Client, write func()) {
	var record bytes.Buffer
	framer := c.Framer
	c.Framer = http2.NewFramer(&record, nil)
	write()
	c.Framer = framer
	_, err := c.Conn.Write(record.Bytes())
	require.NoError(t, err)
}

func TestOverHTTP2ARequestIsAttemptedOnlyIfItsBodyComesWithItsHead(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t)
	for _, way := range attempted {
		c := rig.dial()
		open := func() (id uint32) {
			id = c.NewStream()
			require.NoError(t, c.WriteBlock(id, c.Encode("GET", "/way", "x-way", string(way), "content-length", "4"), false))
			return id
		}
		var whole uint32
		together(t, c, func() {
			whole = open()
			c.Data(whole, "bo", false)
			c.Data(whole, "dy", true)
		})
		assert.EqualValues(t, way, c.Await(whole).Body)
		assert.EqualValues(t, byHTTP2, c.Await(open()).Body, "its handler does not wait for the body")
	}
}

func TestAttemptedStreamsGetTheirOwnRepliesWithinTheClientsWindows(t *testing.T) {
	t.Parallel()
	const window = 20
	rig := startHTTP2Rig(t)
	for _, way := range attempted {
		c := rig.dial(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
		sent := map[uint32]string{}
		together(t, c, func() {
			for size := 1; size < 2*window; size++ {
				id := c.Post("/echo", "x-way", string(way), "content-length", strconv.Itoa(size))
				sent[id] = strings.Repeat(strconv.Itoa(size%10), size)
				c.Data(id, sent[id], true)
			}
		})
		for id, body := range sent {
			c.Until(func() bool { return len(c.Reply(id).Body) >= min(len(body), window) })
			require.LessOrEqual(t, len(c.Reply(id).Body), window)
			require.NoError(t, c.WriteWindowUpdate(id, window))
			assert.Equal(t, body, string(c.Await(id).Body))
		}
	}
}

func TestAPostponedStreamMayBeResetAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t)
	c := rig.dial()
	kept, reset := c.Get("/hold", "x-way", string(byRound)), c.Get("/hold", "x-way", string(byRound))
	<-rig.held
	<-rig.held
	require.NoError(t, c.WriteRSTStream(reset, http2.ErrCodeCancel))
	sayHello(t, c)

	rig.release()
	assert.Equal(t, "released", string(c.Await(kept).Body))
	assert.Empty(t, c.Reply(reset).Body)
}
