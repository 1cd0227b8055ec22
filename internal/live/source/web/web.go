// Package web reads a live document from an HTTP URL.
package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

const (
	maxRedirects = 5
	// maxIdleConnections is how many are kept to one server from one interval to the next.
	maxIdleConnections = 1024
)

// Config has the settings that go with an http:// or https:// URL.
type Config struct {
	// Headers are sent with each request to an HTTP source.
	Headers map[string]config.Secret `yaml:"headers"`
}

// Check implements [live.BackEnd].
func (c *Config) Check(at config.Place, scope live.Scope) {
	_, afterScheme, _ := strings.Cut(string(scope.URL), "://")
	sent, _, _ := strings.Cut(afterScheme, "#")
	scope.CheckNoneIn(at, sent[:strings.IndexAny(sent+"/", "/?")])
	scope.CheckAllIn(at.Key("url"), sent)
	u, err := scope.URL.Parse()
	if err != nil {
		at.Key("url").Failf("%v", err)
	} else if u.Hostname() == "" {
		at.Key("url").Failf("%q names no host", scope.URL)
	}
	for name, value := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(string(value)) {
			at.Key("headers").Key(name).Failf("must be a header's name and a value on one line")
		}
	}
}

// clientKey names a client, which keeps a pool of connections for each server.
type clientKey struct{ timeout time.Duration }

// Open implements [live.BackEnd].
func (c *Config) Open(_ context.Context, o live.OpenOptions) (live.Source, error) {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"hotpath-live"}}
	for name, value := range c.Headers {
		header.Set(name, string(value))
	}
	client, release, err := live.Share(o.Clients, clientKey{o.Timeout}, func() (*http.Client, func(), error) {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, maxIdleConnections
		// Or a peer that has vanished would take every later read along on its one HTTP/2 connection.
		transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: o.Timeout, PingTimeout: o.Timeout}
		return &http.Client{Transport: transport, CheckRedirect: stayOnOrigin}, transport.CloseIdleConnections, nil
	})
	if err != nil {
		return nil, err
	}
	return &source{url: o.URL, header: header, client: client, release: release}, nil
}

type source struct {
	url     config.URL
	header  http.Header
	client  *http.Client
	release func()
}

func (s *source) Reader(p live.Parameters) live.Reader {
	return &reader{s, config.URL(p.Fill(string(s.url)))}
}

func (*source) MaxReads() int { return live.UsualMaxReads }

func (s *source) Close() { s.release() }

// A reader makes no conditional requests, because the validators of static file servers miss a
// rewrite of the same size within a second.
type reader struct {
	source *source
	url    config.URL
}

// stayOnOrigin keeps the headers from another server, and that server's answer from the public.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return fmt.Errorf("the source redirects to %s://%s; if that is right, put it in url", next.URL.Scheme, next.URL.Host)
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("the source redirects more than %d times", maxRedirects)
	}
	return nil
}

func (r *reader) Read(ctx context.Context, limit int64) ([]byte, error) {
	body, err := r.get(ctx, limit)
	return body, post.Redact(err)
}

func (r *reader) get(ctx context.Context, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(r.url), nil)
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = r.source.header.Clone(), r.source.header.Get("Host")
	response, err := r.source.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNoContent {
		return live.ReadAll(response.Body, limit)
	}
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // An error page that is read keeps its connection.
	if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone {
		return nil, fmt.Errorf("%w: the source answered %d", live.ErrMissing, response.StatusCode)
	}
	return nil, fmt.Errorf("the source answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}
