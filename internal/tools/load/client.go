package load

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// maxCheckedReply bounds a reply that a workload looks into. Others are only counted.
const maxCheckedReply = 256 << 20

// An endpoint is what all clients of one target share.
type endpoint struct {
	workload *Workload
	// requests are sent in turn, and sent counts them if there are several.
	requests   []preparedRequest
	sent       atomic.Uint64
	address    string
	tls        *tls.Config // nil for http://
	http2      bool
	network    dialFunc
	handshakes handshakes
}

type preparedRequest struct {
	*http.Request
	head []byte // in HTTP/1.1, without the length and the empty line
}

func (e *endpoint) nextRequest() *preparedRequest {
	if len(e.requests) == 1 {
		return &e.requests[0]
	}
	return &e.requests[(e.sent.Add(1)-1)%uint64(len(e.requests))]
}

func newEndpoint(p *Plan, target Target) *endpoint {
	e := &endpoint{workload: &p.Workload, http2: p.HTTP2, network: p.network}
	for _, u := range p.Workload.urlsAt(target.URL) {
		request := p.Workload.request(u)
		e.requests = append(e.requests, preparedRequest{request, renderHead(request)})
	}
	port := "80"
	if target.URL.Scheme == "https" {
		port = "443"
		e.tls = &tls.Config{ServerName: (&url.URL{Host: e.requests[0].Host}).Hostname(), InsecureSkipVerify: p.Insecure}
		if p.HTTP2 {
			e.tls.NextProtos = []string{"h2", "http/1.1"}
		}
	}
	e.address = net.JoinHostPort(target.URL.Hostname(), cmp.Or(target.URL.Port(), port))
	return e
}

func (e *endpoint) dial(ctx context.Context, deadline time.Time) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := e.handshakes.time(ctx, e.network, e.address)
	if err != nil || e.tls == nil {
		return conn, err
	}
	secure := tls.Client(conn, e.tls)
	err = secure.HandshakeContext(ctx)
	if err == nil && e.http2 && secure.ConnectionState().NegotiatedProtocol != "h2" {
		err = failure("HTTP/2 not offered")
	}
	if err != nil {
		_ = conn.Close()
		return nil, handshakeError{err}
	}
	return secure, nil
}

// A protocol sends one request at a time on a connection.
type protocol interface {
	send(request *preparedRequest, body []byte) (*http.Response, error)
	// spent reports that the server takes no further request on this connection.
	spent() bool
}

// A client has one connection at most, and opens another when it needs one. It never sends a
// request twice and never follows a redirect.
type client struct {
	*endpoint
	conn     net.Conn
	protocol protocol
	unwatch  func() bool

	body  []byte
	reply bytes.Buffer
}

// connect opens a connection, which the end of ctx closes, unless there is one.
func (c *client) connect(ctx context.Context, deadline time.Time) error {
	if c.conn != nil && !c.protocol.spent() {
		return nil
	}
	c.close()
	conn, err := c.dial(ctx, deadline)
	if err != nil {
		return err
	}
	c.conn, c.unwatch = conn, context.AfterFunc(ctx, func() { _ = conn.Close() })
	if !c.http2 {
		c.protocol = newHTTP1(c.endpoint, conn)
		return nil
	}
	c.protocol, err = newHTTP2(ctx, c.endpoint, conn)
	if err != nil {
		c.close()
	}
	return err
}

func (c *client) close() {
	if c.conn != nil {
		c.unwatch()
		_ = c.conn.Close()
		c.conn = nil
	}
}

// open sends the next request and returns the reply, whose body has the same deadline.
func (c *client) open(ctx context.Context, deadline time.Time) (*http.Response, error) {
	if err := c.connect(ctx, deadline); err != nil {
		return nil, err
	}
	if c.workload.body == nil {
		c.body = c.workload.fixed
	} else {
		c.body = c.workload.body(c.body[:0])
	}
	_ = c.conn.SetDeadline(deadline) // If the connection is closed, send says so.
	return c.protocol.send(c.nextRequest(), c.body)
}

// do sends the next request and reads all of its reply.
func (c *client) do(ctx context.Context, deadline time.Time) error {
	response, err := c.open(ctx, deadline) //nolint:bodyclose // It is read to its end, or its connection is closed.
	if err == nil {
		err = c.read(response.Body)
	}
	switch {
	case err != nil:
		c.close()
		return err
	case !c.workload.expects(response.StatusCode):
		return statusFailure(response.StatusCode)
	case !bytes.Contains(c.reply.Bytes(), c.workload.expectedText):
		return errOtherBody
	case c.workload.check != nil && response.StatusCode/100 == 2:
		return c.workload.check(c.reply.Bytes())
	}
	return nil
}

func (c *client) read(body io.Reader) error {
	if c.workload.check == nil && len(c.workload.expectedText) == 0 {
		_, err := io.Copy(io.Discard, body)
		return err
	}
	c.reply.Reset()
	n, err := c.reply.ReadFrom(io.LimitReader(body, maxCheckedReply+1))
	if n > maxCheckedReply {
		return errTooLarge
	}
	return err
}
