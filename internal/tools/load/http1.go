package load

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
)

const (
	maxReplyHead = 1 << 20
	// maxJoinedBody is the longest body that is copied behind its head, to save a write.
	maxJoinedBody = 64 << 10
)

// http1 writes a request that was rendered ahead of time and reads the reply on the same
// goroutine. http.Transport passes each request between three, which would halve our rate.
type http1 struct {
	*endpoint
	conn    net.Conn
	limited io.LimitedReader
	in      *bufio.Reader
	out     []byte
	closing bool
}

func newHTTP1(e *endpoint, conn net.Conn) *http1 {
	h := &http1{endpoint: e, conn: conn, limited: io.LimitedReader{R: conn}}
	h.in = bufio.NewReader(&h.limited)
	return h
}

func renderHead(r *http.Request) []byte {
	var head bytes.Buffer
	fmt.Fprintf(&head, "%s %s HTTP/1.1\r\nHost: %s\r\n", r.Method, r.URL.RequestURI(), r.Host)
	_ = r.Header.Write(&head) // A Buffer does not fail.
	return head.Bytes()
}

func (h *http1) send(request *preparedRequest, body []byte) (*http.Response, error) {
	h.out = append(h.out[:0], request.head...)
	if method := request.Method; len(body) > 0 || method != http.MethodGet && method != http.MethodHead {
		h.out = strconv.AppendInt(append(h.out, "Content-Length: "...), int64(len(body)), 10)
		h.out = append(h.out, "\r\n"...)
	}
	h.out = append(h.out, "\r\n"...)
	if len(body) <= maxJoinedBody {
		h.out, body = append(h.out, body...), nil
	}
	// A server may refuse a long body and hang up before it is all written. Its status says more
	// than the failed write.
	_, writeErr := h.conn.Write(h.out)
	if writeErr == nil && body != nil {
		_, writeErr = h.conn.Write(body)
	}

	h.limited.N = maxReplyHead
	for {
		response, err := http.ReadResponse(h.in, request.Request)
		if err != nil {
			if h.limited.N == 0 {
				return nil, errTooLarge
			}
			return nil, cmp.Or(writeErr, err)
		}
		if upgraded := response.StatusCode == http.StatusSwitchingProtocols; upgraded || response.StatusCode >= http.StatusOK {
			h.limited.N = math.MaxInt64
			h.closing = response.Close || upgraded || writeErr != nil
			return response, nil
		}
	}
}

func (h *http1) spent() bool { return h.closing }
