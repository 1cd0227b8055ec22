package carve

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"
)

const (
	// maxIdle is how many idle connections are kept for each server.
	maxIdle = 1024
	// maxReplyHeader is the size of a reply's headers.
	maxReplyHeader = 1 << 20
)

// connectTimeout is short where there is another server to try.
func connectTimeout(servers int) time.Duration {
	if servers > 1 {
		return 2 * time.Second
	}
	return 10 * time.Second
}

// A notSentError is a failure to connect. No byte of the request has left, so any request may go elsewhere.
type notSentError struct{ error }

func (e notSentError) Unwrap() error { return e.error }

func wasNotSent(err error) bool { return errors.As(err, new(notSentError)) }

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// An upstream sends requests to a server that may close an idle connection at any moment.
//
// A short idle time of our own is not enough against that. When a request has blocked Node's event
// loop for five seconds, its timers run before it reads again, and close connections on which a
// request is already waiting. Nothing tells that from a crash halfway through the request. So only
// a request that may be sent again takes a used connection.
type upstream struct {
	pooled, fresh *http.Transport
	alwaysPooled  bool
}

// newUpstream tells unreachable of each connection that cannot be made, even if its request has
// stopped waiting by then.
func newUpstream(c *Config, patience, connectTimeout time.Duration, unreachable func(error)) *upstream {
	reporting := func(dial dialFunc) dialFunc {
		return func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err == nil || ctx.Err() != nil {
				return conn, err
			}
			unreachable(err)
			return nil, notSentError{err}
		}
	}
	dialer := &net.Dialer{Timeout: connectTimeout}
	transport := func(keepAlive bool) *http.Transport {
		return &http.Transport{
			DialContext:            reporting(dialer.DialContext),
			DialTLSContext:         reporting((&tls.Dialer{NetDialer: dialer}).DialContext),
			ResponseHeaderTimeout:  patience,
			DisableCompression:     true,
			DisableKeepAlives:      !keepAlive,
			MaxIdleConnsPerHost:    maxIdle,
			IdleConnTimeout:        c.IdleTimeout,
			MaxResponseHeaderBytes: maxReplyHeader,
		}
	}
	return &upstream{transport(true), transport(false), c.KeepAlive == keepAliveAlways}
}

// RoundTrip takes a GetBody as leave to send the request again.
func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	switch {
	case isSafe(r.Method) && r.Body == nil:
		return u.pooled.RoundTrip(r) // The transport repeats these itself.
	case r.GetBody != nil:
		response, err := u.pooled.RoundTrip(r)
		if err != nil && r.Context().Err() == nil && !isTimeout(err) && !wasNotSent(err) {
			return u.fresh.RoundTrip(again(r.Context(), r))
		}
		return response, err
	case u.alwaysPooled && (r.Body != nil || !transportWouldRepeat(r)):
		return u.pooled.RoundTrip(r)
	}
	return u.fresh.RoundTrip(r)
}

// transportWouldRepeat is net/http's wider idea of which bodiless requests are safe to repeat.
func transportWouldRepeat(r *http.Request) bool {
	return r.Method == http.MethodOptions || r.Method == http.MethodTrace || r.Header["Idempotency-Key"] != nil || r.Header["X-Idempotency-Key"] != nil
}

func (u *upstream) closeIdle() { u.pooled.CloseIdleConnections() }
