// Package web reads a live document from an HTTP URL.
package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
)

const maxRedirects = 5

// Check validates the settings of an HTTP source.
func Check(at config.Place, d *live.DocumentConfig) {
	if u, err := d.URL.Parse(); err != nil {
		at.Key("url").Failf("%v", err)
	} else if u.Hostname() == "" {
		at.Key("url").Failf("%q names no host", d.URL)
	}
	for name, value := range d.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(string(value)) {
			at.Key("headers").Key(name).Failf("must be a header's name and a value on one line")
		}
	}
}

// A Source is a URL. It makes no conditional requests, because the validators of static file
// servers miss a rewrite of the same size within a second.
type Source struct {
	url    string
	header http.Header
	client *http.Client
}

// New returns the source for checked settings.
func New(d *live.DocumentConfig) *Source {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"hotpath-live"}}
	for name, value := range d.Headers {
		header.Set(name, string(value))
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Or a peer that has vanished would take every later read along on its one HTTP/2 connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: d.Timeout, PingTimeout: d.Timeout}
	return &Source{string(d.URL), header, &http.Client{Transport: transport, CheckRedirect: stayOnOrigin}}
}

// stayOnOrigin keeps the headers from another server, and that server's answer from the public.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return fmt.Errorf("the source redirects to %s://%s; if that is right, put it in url", next.URL.Scheme, next.URL.Host)
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("the source redirects more than %d times", maxRedirects)
	}
	return nil
}

// Read implements [live.Source].
func (s *Source) Read(ctx context.Context, limit int64) ([]byte, error) {
	body, err := s.get(ctx, limit)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err // The URL's query may hold a key.
	}
	return body, err
}

func (s *Source) get(ctx context.Context, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = s.header.Clone(), s.header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK, http.StatusNoContent:
		return live.ReadAll(response.Body, limit)
	case http.StatusNotFound, http.StatusGone:
		return nil, fmt.Errorf("%w: the source answered %d", live.ErrMissing, response.StatusCode)
	}
	return nil, fmt.Errorf("the source answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// Close implements [live.Source].
func (s *Source) Close() { s.client.CloseIdleConnections() }
