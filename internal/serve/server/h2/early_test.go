package h2_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/serve/server/h2"
	"hotpath/internal/serve/server/quota"
)

func TestAnUploadIsResetOnlyOnceItsClientHasHadTimeToReadTheReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		defer client.Close()
		opts := &h2.Options{HeaderTimeout: time.Hour, IdleTimeout: time.Hour, Memory: quota.NewPool(32 << 20)}
		defer opts.Workers.Stop()
		conn := h2.NewConn(pipeSocket{server}, opts, func(st *h2.Stream) {
			st.Reply(h2.Head{Status: http.StatusUnauthorized}, nil, time.Time{})
		})
		go func() { _ = conn.Serve() }()

		framer := http2.NewFramer(client, client)
		resets := make(chan []string)
		go func() {
			start := time.Now()
			var seen []string
			for {
				f, err := framer.ReadFrame()
				if err != nil {
					resets <- seen
					return
				}
				if reset, ok := f.(*http2.RSTStreamFrame); ok {
					seen = append(seen, fmt.Sprint(reset.StreamID, reset.ErrCode, time.Since(start)))
				}
			}
		}()
		_, _ = io.WriteString(client, http2.ClientPreface)
		require.NoError(t, framer.WriteSettings())
		for _, id := range []uint32{1, 3, 5} {
			require.NoError(t, framer.WriteRawFrame(http2.FrameHeaders, endHeaders, id, []byte("\x83\x87\x84")))
		}
		synctest.Wait()

		// The first goes on sending, and the client ends the others itself.
		require.NoError(t, framer.WriteData(1, false, []byte("more")))
		require.NoError(t, framer.WriteData(3, true, nil))
		require.NoError(t, framer.WriteRSTStream(5, http2.ErrCodeCancel))
		time.Sleep(time.Second)
		require.NoError(t, client.Close())
		assert.Equal(t, []string{"1 NO_ERROR 250ms"}, <-resets)
	})
}
