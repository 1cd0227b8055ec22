// Package rest is the part of BigQuery's REST API that the sink uses. Google's own client would add tens
// of megabytes to the binary.
package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/post"
)

// maxReplySize is above that of a page of rows, which BigQuery ends at about 10 MB.
const maxReplySize = 32 << 20

// maxTries is how often a request or a job is tried while BigQuery says that it is too soon, or its own fault.
const maxTries = 5

// retries outlasts the ten seconds over which a table's changes are counted.
var retries = backoff.Policy{First: 250 * time.Millisecond, Max: 16 * time.Second, Factor: 4}

// A Client speaks for one project. It is safe for concurrent use.
type Client struct {
	Project string
	HTTP    *http.Client

	endpoint string
	timeout  time.Duration
	// login is nil for an emulator.
	login *login
	// uploads has an entry for each upload that is going on.
	uploads chan struct{}
}

// NewClient touches no network. An endpoint without TLS is an emulator's: it gets no login, and no gzip.
func NewClient(endpoint, project string, timeout time.Duration) *Client {
	c := &Client{
		Project: project, HTTP: post.NewHTTPClient(nil),
		endpoint: strings.TrimSuffix(endpoint, "/"), timeout: timeout, uploads: make(chan struct{}, maxUploads),
	}
	if !c.isEmulator() {
		c.login = &login{timeout: timeout}
	}
	return c
}

func (c *Client) isEmulator() bool { return strings.HasPrefix(c.endpoint, "http://") }

// Close ends the idle connections.
func (c *Client) Close() { c.HTTP.CloseIdleConnections() }

// A request is for something of the project's.
type request struct {
	method string
	path   []string
	query  url.Values
	// etag, if set, makes a change conditional.
	etag string
	body any
}

func (c *Client) urlOf(prefix string, r request) string {
	parts := []string{c.endpoint + prefix + "/bigquery/v2/projects/" + c.Project}
	for _, part := range r.path {
		parts = append(parts, url.PathEscape(part))
	}
	return strings.TrimSuffix(strings.Join(parts, "/")+"?"+r.query.Encode(), "?")
}

// call decodes the answer into reply, unless that is nil.
func (c *Client) call(ctx context.Context, r request, reply any) (err error) {
	var body []byte
	header := http.Header{}
	if r.body != nil {
		header.Set("Content-Type", "application/json")
		if body, err = json.Marshal(r.body); err != nil {
			return err
		}
	}
	if r.etag != "" {
		header.Set("If-Match", r.etag)
	}
	for try := 1; ; try++ {
		err := c.exchange(ctx, c.timeout, r.method, c.urlOf("", r), header, bytes.NewReader(body), reply)
		if !HasReason(err, RateLimitExceeded) || try == maxTries {
			return err
		}
		if backoff.Sleep(ctx, retries.Pause(try-1)) != nil {
			return err
		}
	}
}

func (c *Client) exchange(ctx context.Context, timeout time.Duration, method, address string, header http.Header, body io.Reader, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return err
	}
	request.Header = header.Clone()
	request.Header.Set("User-Agent", "hotpath")
	if err := c.login.authorize(request); err != nil {
		return err
	}
	status, answer, err := c.roundTrip(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer from BigQuery in %v", timeout.Round(time.Millisecond))
	case err != nil:
		return fmt.Errorf("no answer from BigQuery: %w", post.Redact(err))
	case status == http.StatusUnauthorized:
		c.login.forget()
		return refusal(status, answer)
	case status/100 != 2:
		return refusal(status, answer)
	case reply == nil:
		return nil
	}
	if err := json.Unmarshal(answer, reply); err != nil {
		return fmt.Errorf("the answer is not BigQuery's: %w", err)
	}
	return nil
}

func (c *Client) roundTrip(request *http.Request) (status int, answer []byte, err error) {
	response, err := c.HTTP.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	return response.StatusCode, answer, err
}

// eachPage asks for a list until visit returns no token for a further page.
func eachPage[Page any](ctx context.Context, c *Client, path []string, query url.Values, visit func(*Page) (next string, err error)) error {
	for {
		var page Page
		if err := c.call(ctx, request{method: http.MethodGet, path: path, query: query}, &page); err != nil {
			return err
		}
		next, err := visit(&page)
		if err != nil || next == "" {
			return err
		}
		query.Set("pageToken", next)
	}
}
