package carve

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	checkTimeout = 2 * time.Second
	// missesToGoDown keeps a back end in service through one slow moment.
	missesToGoDown = 2
)

// watch keeps a back end's state true until ctx ends, so that no user's request is spent on finding
// that it has returned. Without a health path, it only tries to connect to one that is down.
func (e *backEnd) watch(ctx context.Context) {
	defer e.upstream.closeIdle()
	ticker := time.NewTicker(e.checkEvery)
	defer ticker.Stop()
	for misses := 0; ctx.Err() == nil; {
		if e.healthPath != "" || e.downBecause() != nil {
			switch err := e.check(ctx); {
			case ctx.Err() != nil:
			case err == nil:
				misses = 0
				e.setUp()
			default:
				misses++
				if misses >= missesToGoDown {
					e.setDown(err)
				}
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (e *backEnd) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout, fmt.Errorf("no answer within %v", checkTimeout))
	defer cancel()
	if e.healthPath != "" {
		return e.askHealth(ctx)
	}
	dial, port := e.upstream.fresh.DialContext, "80"
	if e.url.Scheme == "https" {
		dial, port = e.upstream.fresh.DialTLSContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(e.url.Hostname(), cmp.Or(e.url.Port(), port)))
	if err != nil {
		return err
	}
	return conn.Close()
}

// askHealth passes a redirect, since many an app sends all plain HTTP on to HTTPS.
func (e *backEnd) askHealth(ctx context.Context) error {
	path, _ := url.ParseRequestURI(e.healthPath) // It was checked.
	status, err := e.ask(ctx, http.MethodGet, path)
	if err == nil && status >= http.StatusBadRequest {
		err = statusError(status)
	}
	if err != nil {
		return fmt.Errorf("its health check failed: %s", describe(err))
	}
	return nil
}

// ask sends a request of our own, on a new connection.
func (e *backEnd) ask(ctx context.Context, method string, u *url.URL) (status int, err error) {
	u.Scheme, u.Host = e.url.Scheme, e.url.Host
	request := &http.Request{Method: method, URL: u, Header: http.Header{"User-Agent": {"hotpath"}}}
	response, err := e.upstream.fresh.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
