//go:build integration

package http2_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/frames"
)

const (
	// maxResident is what the process may really use.
	maxResident = 256 << 20
	// floodLength bounds a flood that the server fails to end.
	floodLength = 100_000
)

// startCapped runs the node under a limit on its writable memory, past which it would crash. The
// limit is above maxResident because it also counts pages that are never touched.
func (n *node) startCapped(t *testing.T) *node {
	n.Command.Args = append([]string{testbed.Tool(t, "prlimit"), "--data=805306368"}, n.Command.Args...)
	return n.start(t)
}

func (n *node) assertUnharmed(t *testing.T) {
	response, err := n.client(t).Get(n.URL + smallPath)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
	_, peak := n.Memory()
	t.Logf("peak memory: %d MiB", peak>>20)
	assert.Less(t, peak, int64(maxResident))
}

func TestEveryFloodEndsItsOwnConnectionAndNothingElse(t *testing.T) {
	n := newNode(t, "").startCapped(t)
	// Each flood sends its frame for the ith time.
	unfinished := func(c *frames.Client, i int, fragment []byte) error {
		if i == 0 {
			return c.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: c.Encode("GET", smallPath)})
		}
		return c.WriteContinuation(1, false, fragment)
	}
	floods := map[string]func(c *frames.Client, i int) error{
		"PING":               func(c *frames.Client, _ int) error { return c.WritePing(false, [8]byte{}) },
		"SETTINGS":           func(c *frames.Client, _ int) error { return c.WriteSettings() },
		"PRIORITY":           func(c *frames.Client, _ int) error { return c.WritePriority(1, http2.PriorityParam{}) },
		"unknown frames":     func(c *frames.Client, _ int) error { return c.WriteRawFrame(0x42, 0, 0, nil) },
		"empty CONTINUATION": func(c *frames.Client, i int) error { return unfinished(c, i, nil) },
		"full CONTINUATION": func(c *frames.Client, i int) error {
			return unfinished(c, i, slices.Repeat([]byte("\x00\x01a\x01b"), 200))
		},
		"empty DATA": func(c *frames.Client, i int) error {
			if i == 0 {
				return c.WriteBlock(1, c.Encode("POST", "/v1/m"), false)
			}
			return c.WriteData(1, false, nil)
		},
		"rapid resets": func(c *frames.Client, _ int) error {
			id := c.NewStream()
			_ = c.WriteBlock(id, c.Encode("POST", "/v1/m"), false)
			return c.WriteRSTStream(id, http2.ErrCodeCancel)
		},
		"resets that the server is made to send": func(c *frames.Client, _ int) error {
			id := c.NewStream()
			_ = c.WriteBlock(id, c.Encode("POST", "/v1/m", "content-length", "1"), false)
			return c.WriteData(id, true, []byte("too long"))
		},
		"streams over the limit": func(c *frames.Client, _ int) error {
			return c.WriteBlock(c.NewStream(), c.Encode("POST", "/v1/m"), false)
		},
	}
	for name, flood := range floods {
		t.Run(name, func(t *testing.T) {
			c := frames.Dial(t, n.Address, n.cert)
			var flooder sync.WaitGroup
			defer flooder.Wait()
			flooder.Go(func() {
				for i := 0; i < floodLength && flood(c, i) == nil; {
					i++
				}
			})
			assert.Equal(t, http2.ErrCodeEnhanceYourCalm, c.AwaitClose().Code)
		})
	}
	n.assertUnharmed(t)
}

func TestHeadersThatSwellAndWindowsThatNeverOpenHoldLittleMemory(t *testing.T) {
	n := newNode(t, "write_timeout: 2s\n").startCapped(t)
	swelling := slices.Repeat([]string{"x-note", strings.Repeat("n", 3000)}, 10_000) // 30 MB from 13 KB
	c := frames.Dial(t, n.Address, n.cert)
	for range 50 {
		assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, c.Await(c.Get(smallPath, swelling...)).Status)
	}

	var stalled []*frames.Client
	for range 10 {
		c := frames.Dial(t, n.Address, n.cert, http2.Setting{ID: http2.SettingInitialWindowSize})
		for range 125 {
			c.Get(largePath)
			c.Get(largePath + "/events")
		}
		stalled = append(stalled, c)
	}
	for _, c := range stalled {
		for id := uint32(1); id < 500; id += 2 {
			require.Equal(t, "INTERNAL_ERROR", c.Await(id).Reset)
		}
	}
	n.assertUnharmed(t)
}

func TestABodyWhoseLengthDiffersFromItsHeaderIsNotStored(t *testing.T) {
	n := newNode(t, "").startCapped(t)
	c := frames.Dial(t, n.Address, n.cert)
	for _, extra := range []string{"", " ", "  "} {
		id := c.Post("/v1/batch", "content-length", "1001")
		c.Data(id, batchOf(1000, "extra-"+strconv.Itoa(len(extra))), false)
		for _, space := range extra {
			c.Data(id, string(space), false)
			c.Sync()
		}
		c.Data(id, "", true)
		assert.Equal(t, len(extra) != 1, c.Await(id).Reset == "PROTOCOL_ERROR")
	}
	n.assertUnharmed(t)
	require.Zero(t, n.Stop())
	assert.Equal(t, []string{"extra-1"}, testbed.MessageIDs(n.Archived()))
}

func TestTwoThousandUploadsOf400KBAtOnceStayUnder256MB(t *testing.T) {
	const uploads = 2000
	batch := batchOf(400_000, "m")
	for _, connections := range []int{8, 250, 1000} {
		t.Run(fmt.Sprint(connections, " connections"), func(t *testing.T) {
			n := startSmall(t)
			transport := &http.Transport{TLSClientConfig: n.cert.Trust(), ForceAttemptHTTP2: true}
			var conns []*http.ClientConn
			for range connections {
				conn, err := transport.NewClientConn(t.Context(), "https", n.Address)
				require.NoError(t, err)
				defer conn.Close()
				conns = append(conns, conn)
			}
			var accepted atomic.Int32
			var senders sync.WaitGroup
			for i := range uploads {
				senders.Go(func() {
					request, _ := http.NewRequest(http.MethodPost, n.URL+"/v1/batch", strings.NewReader(batch)) // The URL is valid.
					request.Header.Set("Authorization", basicAuth)
					response, err := conns[i%connections].RoundTrip(request)
					if !assert.NoError(t, err) {
						return
					}
					defer response.Body.Close()
					body, _ := io.ReadAll(response.Body)
					if response.StatusCode == http.StatusOK {
						accepted.Add(1)
					} else {
						assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode, string(body))
					}
				})
			}
			senders.Wait()
			t.Logf("%d were accepted, and the rest told to retry", accepted.Load())
			assert.Positive(t, accepted.Load())
			n.assertUnharmed(t)
		})
	}
}
