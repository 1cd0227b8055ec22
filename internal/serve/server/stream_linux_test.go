package server_test

import (
	"io"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestAStreamOverHTTP2KeepsNoGoroutine(t *testing.T) {
	const streams = 200
	r := newStreamRig(t, streamWays[3], time.Minute)
	before := runtime.NumGoroutine()
	for range streams {
		r.open()
	}

	// net/http's client has one for each.
	testbed.WaitFor(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() < before+streams+streams/10 })
}

func TestAStreamOnTheFastLaneKeepsNoGoroutine(t *testing.T) {
	const streams = 200
	r := newStreamRig(t, streamWays[0], time.Minute)
	before := runtime.NumGoroutine()
	for range streams {
		conn, err := net.Dial("tcp", r.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, "GET /stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
		require.NoError(t, err)
		(<-r.streams).push([]byte("news"))
	}

	testbed.WaitFor(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() < before+streams/10 })
}
