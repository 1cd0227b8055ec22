package load

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
)

// http2 is net/http's client, held to one connection.
type http2 struct {
	*endpoint
	conn *http.ClientConn
}

func newHTTP2(ctx context.Context, e *endpoint, conn net.Conn) (*http2, error) {
	// Any TLS is in place already, so to the transport this is HTTP/2 by prior knowledge.
	transport := &http.Transport{
		Protocols:              new(http.Protocols),
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return struct{ net.Conn }{conn}, nil },
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxReplyHead,
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	clientConn, err := transport.NewClientConn(ctx, "http", e.address)
	return &http2{e, clientConn}, err
}

func (h *http2) send(prepared *preparedRequest, body []byte) (*http.Response, error) {
	request := *prepared.Request
	if len(body) > 0 {
		if h.workload.body != nil {
			// The transport may go on reading after an early reply, when the caller has reused body.
			body = bytes.Clone(body)
		}
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return h.conn.RoundTrip(&request)
}

func (h *http2) spent() bool { return h.conn.Err() != nil || h.conn.Available()+h.conn.InFlight() == 0 }
