package server

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// gathered returns the two ends of a connection as HTTP/2 has it, and the set that holds ours.
func gathered(t *testing.T, timeout time.Duration) (*conn, net.Conn, *connSet) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	tcp, err := listener.AcceptTCP()
	require.NoError(t, err)
	set := newConnSet(1, NewDescriptors(1), NewMetrics(nil))
	c := set.add(tcp)
	c.gather = newGatherer(c, timeout)
	return c, client, set
}

func TestGatheredWritesAllArriveInOrderThoughTheConnectionIsClosedAtOnce(t *testing.T) {
	c, client, set := gathered(t, time.Hour)
	sent := make([]byte, 8<<20)
	_, _ = rand.Read(sent)
	go func() {
		for piece := range slices.Chunk(sent, 5000) {
			_, _ = c.Write(piece)
		}
		_ = c.SetWriteDeadline(time.Now()) // as TLS does
		_ = c.Close()
	}()

	received, err := io.ReadAll(client)

	require.NoError(t, err)
	assert.True(t, bytes.Equal(sent, received))
	assert.NoError(t, set.waitUntilEmpty(t.Context()))
}

func TestAGathererHoldsBackItsWriterAndDropsAClientThatDoesNotRead(t *testing.T) {
	c, _, set := gathered(t, 50*time.Millisecond)

	var err error
	for piece, n := make([]byte, 16<<10), 0; err == nil && n < 1<<30; n += len(piece) {
		_, err = c.Write(piece)
	}

	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.NoError(t, set.waitUntilEmpty(t.Context()))
}
