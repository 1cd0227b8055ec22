package carve

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tracing"
)

// statusClientClosed is nginx's code for a client that left before its reply. Only metrics see it.
const statusClientClosed = 499

// forwarder returns a handler that readies a request for a back end and gives it to next.
func (p *Proxy) forwarder(next http.RoundTripper) http.Handler {
	warning := rate.Sometimes{Interval: time.Second}
	return &httputil.ReverseProxy{
		Rewrite:    rewrite,
		Transport:  next,
		BufferPool: &p.buffers,
		ErrorLog:   slog.NewLogLogger(p.opts.Log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			refusal := explain(r.Context(), w.(*clientConn), err)
			if refusal.Status >= http.StatusInternalServerError {
				warning.Do(func() { p.opts.Log.With(tracing.LogIDs(r)...).Warn(refusal.Message, "error", describe(err)) })
			}
			if failure, ok := errors.AsType[failureAfterCheck](err); ok {
				addCookies(w.Header(), failure.granted)
			}
			refusal.Send(w)
		},
	}
}

func rewrite(r *httputil.ProxyRequest) {
	in, out := r.In, r.Out
	out.URL.RawQuery = in.URL.RawQuery
	// Opaque is sent as it is, where Path would be escaped afresh. With "//" it would pass for a host.
	if path, _, _ := strings.Cut(in.RequestURI, "?"); strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") {
		out.URL.Opaque = path
	}
	out.Trailer = in.Trailer // The clone would miss the values, which arrive after the body.

	client := route.ClientOf(in)
	out.Header["X-Forwarded-For"] = []string{client.Addr.String()}
	out.Header["X-Forwarded-Proto"] = []string{schemeOf(client, in.Header)}
	out.Header["X-Forwarded-Host"] = []string{client.Host}
	delete(out.Header, "Expect") // Our own server answers it, at the first read of the body.
	delete(out.Header, shadowHeader)
}

// schemeOf believes a private peer that says https, even if it is not in trusted_proxies. Otherwise an app
// behind a TLS balancer would think the connection plain and set no secure cookie, and nobody could
// log in. A peer that lies harms only its own session.
func schemeOf(client route.Client, header http.Header) string {
	first, _, _ := strings.Cut(header.Get("X-Forwarded-Proto"), ",")
	if strings.EqualFold(strings.TrimSpace(first), "https") && route.IsInternal(client.Addr) {
		return "https"
	}
	return client.Scheme
}

// A candidateError is a candidate's failure to answer.
type candidateError struct{ error }

func (e candidateError) Unwrap() error { return e.error }

// explain turns a failed round trip into a reply, which names no address behind the proxy.
func explain(ctx context.Context, client *clientConn, err error) *route.Error {
	side := "monolith"
	if errors.As(err, new(candidateError)) {
		side = "candidate"
	}
	switch fault, byClient := errors.AsType[clientError](err); {
	case client.stalled():
		return route.Errorf(http.StatusRequestTimeout, "body_timeout", "the request's body stopped arriving")
	case ctx.Err() != nil:
		return route.Errorf(statusClientClosed, "client_closed", "the client closed the connection")
	case byClient:
		return route.Errorf(http.StatusBadRequest, "bad_body", "cannot read the request's body: %v", fault.error)
	case isTimeout(err):
		return route.Errorf(http.StatusGatewayTimeout, side+"_timeout", "the %s did not answer in time", side)
	}
	return route.Errorf(http.StatusBadGateway, side+"_unreachable", "the %s refused or dropped the connection", side)
}

func isTimeout(err error) bool {
	cause, ok := errors.AsType[net.Error](err)
	return ok && cause.Timeout()
}

// describe is an error for the operator. net/http quotes what it cannot parse, which may be secret.
func describe(err error) string {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "it closed the connection without a whole reply"
	}
	message, _, _ := strings.Cut(err.Error(), ` "`)
	return message
}

type copyBuffer = [32 << 10]byte

type bufferPool struct{ sync.Pool }

func (p *bufferPool) Get() []byte {
	if b, ok := p.Pool.Get().(*copyBuffer); ok {
		return b[:]
	}
	return new(copyBuffer)[:]
}

func (p *bufferPool) Put(b []byte) { p.Pool.Put((*copyBuffer)(b)) }
