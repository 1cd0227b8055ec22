package h2_test

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/net/http2"

	"hotpath/internal/serve/server/h2"
	"hotpath/internal/serve/server/quota"
)

func TestAHeaderBlockMustEndWithinTheHeaderTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPeer(serveOurs)
		defer p.client.Close()
		// An open stream keeps the idle timeout out of it.
		p.send(frame{http2.FrameHeaders, endHeaders, 1, "\x83\x87\x84"})
		p.send(frame{http2.FrameHeaders, 0, 3, "\x83"})

		time.Sleep(time.Hour - time.Second)
		p.send(frame{http2.FrameContinuation, 0, 3, "\x87"})
		_, refused := p.state()
		assert.Empty(t, refused)

		time.Sleep(time.Second)
		synctest.Wait()
		_, refused = p.state()
		assert.True(t, refused[0])
	})
}

// A fullSocket is an h2.Socket whose client never reads.
type fullSocket struct {
	pipeSocket
}

func (fullSocket) Write(p []byte) (int, error) { return len(p), nil }
func (fullSocket) Backlogged() bool            { return true }

func (fullSocket) CatchUp() error {
	time.Sleep(time.Minute)
	return net.ErrClosed
}

func TestAnswersDoNotPileUpForAClientThatSendsAndDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		go func() {
			framer := http2.NewFramer(client, nil)
			_, _ = io.WriteString(client, http2.ClientPreface)
			_ = framer.WriteSettings()
			_ = framer.WriteRawFrame(http2.FrameHeaders, endHeaders, 3, []byte("\x83\x87\x84"))
			for range 32_000 { // The DATA earns the PINGs their allowance.
				_ = framer.WriteData(3, false, []byte("x"))
				_ = framer.WritePing(false, [8]byte{})
				_ = framer.WritePing(false, [8]byte{})
			}
		}()
		opts := &h2.Options{HeaderTimeout: time.Hour, IdleTimeout: time.Hour, Memory: quota.NewPool(32 << 20)}
		defer opts.Workers.Stop()

		err := h2.NewConn(fullSocket{pipeSocket{server}}, opts, func(st *h2.Stream) { _, _ = io.Copy(io.Discard, st) }).Serve()

		assert.ErrorContains(t, err, "does not read")
	})
}
