// Package frames is an HTTP/2 client for tests that write each frame themselves.
package frames

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"hotpath/internal/testbed"
)

// MaxFrameSize is the protocol's default.
const MaxFrameSize = 16 << 10

// A Client is one connection. It opens no window and answers no PING unless the test does.
type Client struct {
	*http2.Framer
	Conn *tls.Conn

	// These are what the server has sent so far. Windows adds up its WINDOW_UPDATEs by stream.
	Replies map[uint32]*Reply
	Windows map[uint32]int
	GoAways []GoAway
	Pings   [][8]byte

	t       testbed.T
	encoder *hpack.Encoder
	encoded bytes.Buffer
	nextID  uint32
	pongs   int
}

// A Reply is what has come on one stream.
type Reply struct {
	// Status is the latest, which may be a 1xx.
	Status int
	Body   []byte
	Ended  bool
	// Reset is the name of RST_STREAM's code, or "".
	Reset string
}

// A GoAway is that frame's content.
type GoAway struct {
	LastStream uint32
	Code       http2.ErrCode
	Reason     string
}

// Dial connects, and sends the preface and settings.
func Dial(t testbed.T, address string, cert testbed.Cert, settings ...http2.Setting) *Client {
	t.Helper()
	config := cert.Trust()
	config.NextProtos = []string{"h2"}
	conn, err := tls.Dial("tcp", address, config)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = conn.NetConn().Close() })
	testbed.Must(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))

	c := &Client{Framer: http2.NewFramer(conn, conn), Conn: conn, Replies: map[uint32]*Reply{}, Windows: map[uint32]int{}, t: t, nextID: 1}
	c.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	c.encoder = hpack.NewEncoder(&c.encoded)
	// A server may have hung up already, which the first read will show.
	_, _ = io.WriteString(conn, http2.ClientPreface)
	_ = c.WriteSettings(settings...)
	return c
}

// Encode returns the header block of a request. headers alternates names and values.
func (c *Client) Encode(method, path string, headers ...string) []byte {
	c.encoded.Reset()
	all := append([]string{":method", method, ":scheme", "https", ":authority", "example.test", ":path", path}, headers...)
	for pair := range slices.Chunk(all, 2) {
		_ = c.encoder.WriteField(hpack.HeaderField{Name: pair[0], Value: pair[1]}) // A buffer takes everything.
	}
	return c.encoded.Bytes()
}

// NewStream returns the next stream's id.
func (c *Client) NewStream() uint32 {
	c.nextID += 2
	return c.nextID - 2
}

// WriteBlock sends a header block in as many frames as it needs.
func (c *Client) WriteBlock(id uint32, block []byte, endStream bool) error {
	n := min(len(block), MaxFrameSize)
	err := c.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block[:n], EndStream: endStream, EndHeaders: n == len(block)})
	for err == nil && n < len(block) {
		block = block[n:]
		n = min(len(block), MaxFrameSize)
		err = c.WriteContinuation(id, n == len(block), block[:n])
	}
	return err
}

// Get sends a whole request, and returns its stream.
func (c *Client) Get(path string, headers ...string) uint32 {
	c.t.Helper()
	id := c.NewStream()
	testbed.Must(c.t, c.WriteBlock(id, c.Encode("GET", path, headers...), true))
	return id
}

// Post sends the head of a request whose body is to follow.
func (c *Client) Post(path string, headers ...string) uint32 {
	c.t.Helper()
	id := c.NewStream()
	testbed.Must(c.t, c.WriteBlock(id, c.Encode("POST", path, headers...), false))
	return id
}

// Data sends one frame of a body.
func (c *Client) Data(id uint32, data string, endStream bool) {
	c.t.Helper()
	testbed.Must(c.t, c.WriteData(id, endStream, []byte(data)))
}

// Reply returns what has come on a stream so far.
func (c *Client) Reply(id uint32) *Reply {
	if c.Replies[id] == nil {
		c.Replies[id] = new(Reply)
	}
	return c.Replies[id]
}

// Until reads frames until the condition holds.
func (c *Client) Until(condition func() bool) {
	c.t.Helper()
	for !condition() {
		if err := c.read(); err != nil {
			c.t.Fatalf("the connection ended with %v, after GOAWAYs %+v", err, c.GoAways)
		}
	}
}

// Await reads until the stream has ended or been reset.
func (c *Client) Await(id uint32) *Reply {
	c.t.Helper()
	reply := c.Reply(id)
	c.Until(func() bool { return reply.Ended || reply.Reset != "" })
	return reply
}

// Sync returns once the server has handled every frame that was sent before.
func (c *Client) Sync() {
	c.t.Helper()
	before := c.pongs
	testbed.Must(c.t, c.WritePing(false, [8]byte{}))
	c.Until(func() bool { return c.pongs > before })
}

// AwaitClose reads until the connection ends, and returns the last GOAWAY, if there was one.
func (c *Client) AwaitClose() GoAway {
	c.t.Helper()
	err := c.read()
	for err == nil {
		err = c.read()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the server kept the connection open")
	}
	_ = c.Conn.NetConn().Close()
	if len(c.GoAways) == 0 {
		return GoAway{}
	}
	return c.GoAways[len(c.GoAways)-1]
}

func (c *Client) read() error {
	frame, err := c.ReadFrame()
	switch f := frame.(type) {
	case *http2.MetaHeadersFrame:
		reply := c.Reply(f.StreamID)
		reply.Status, _ = strconv.Atoi(f.PseudoValue("status"))
		reply.Ended = f.StreamEnded()
	case *http2.DataFrame:
		reply := c.Reply(f.StreamID)
		reply.Body = append(reply.Body, f.Data()...)
		reply.Ended = f.StreamEnded()
	case *http2.RSTStreamFrame:
		c.Reply(f.StreamID).Reset = f.ErrCode.String()
	case *http2.WindowUpdateFrame:
		c.Windows[f.StreamID] += int(f.Increment)
	case *http2.GoAwayFrame:
		c.GoAways = append(c.GoAways, GoAway{f.LastStreamID, f.ErrCode, string(f.DebugData())})
	case *http2.PingFrame:
		if f.IsAck() {
			c.pongs++
		} else {
			c.Pings = append(c.Pings, f.Data)
		}
	}
	return err
}
