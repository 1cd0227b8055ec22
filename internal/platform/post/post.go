// Package post sends JSON to one URL, for callers that retry by themselves.
package post

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

const maxReplySize = 1 << 20

// A Client keeps its connections between requests. Its errors quote neither the URL nor a header.
type Client struct {
	URL  config.URL
	http *http.Client
}

// NewClient returns a client that gives each request until timeout. A user and password in the URL
// are sent as Basic authentication. trust may be nil.
func NewClient(u config.URL, trust *tlsclient.Config, timeout time.Duration) *Client {
	client := NewHTTPClient(trust)
	client.Timeout = timeout
	return &Client{u, client}
}

// NewHTTPClient returns what a [Client] sends with, for callers that make their own requests and limit
// their own waits. It follows no redirect. trust may be nil.
func NewHTTPClient(trust *tlsclient.Config) *http.Client {
	transport := &http.Transport{
		Proxy:       http.ProxyFromEnvironment,
		DialContext: (&net.Dialer{Timeout: tlsclient.DialTimeout}).DialContext,
		// Node closes an idle connection after 5 s, and a request that crosses that close fails.
		IdleConnTimeout: 4 * time.Second,
		// No more are opened than there are requests at once.
		MaxIdleConnsPerHost: 256,
	}
	if trust != nil {
		// Through a proxy, the transport would shake hands without these settings.
		transport.Proxy, transport.DialTLSContext = nil, trust.Dial
	}
	return &http.Client{
		Transport: transport,
		// Most redirects turn a POST into a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// CheckURL says why a client could not use u.
func CheckURL(u config.URL) error {
	parsed, err := u.Parse()
	if err == nil && (parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("must look like https://host/path")
	}
	return err
}

// A Refusal is an answer other than 2xx.
type Refusal struct {
	Status int
	// Body may quote the request's credentials, so Error leaves it out.
	Body       []byte
	RetryAfter time.Duration
	location   string
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("the receiver answered %d %s", r.Status, http.StatusText(r.Status))
	if r.Status/100 == 3 {
		text += fmt.Sprintf(", to %.200q; redirects are not followed, so give the final URL", r.location)
	}
	return text
}

// Post returns the body of a 2xx answer, as far as it came. Any other answer is a [*Refusal].
func (c *Client) Post(ctx context.Context, header http.Header, body []byte) ([]byte, error) {
	reply, _, err := c.Exchange(ctx, http.MethodPost, header, body)
	return reply, err
}

// Exchange is Post with any method, and also returns the answer's header.
func (c *Client) Exchange(ctx context.Context, method string, header http.Header, body []byte) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, method, string(c.URL), bytes.NewReader(body))
	if err != nil {
		return nil, nil, errors.New("the URL is not valid")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"hotpath"}}
	maps.Copy(request.Header, header)
	request.Host = header.Get("Host")
	response, err := c.http.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, nil, fmt.Errorf("no answer in time (the `timeout` is %v)", c.http.Timeout)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("no answer: %w", Redact(err))
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReplySize)) // The status has decided.
	if response.StatusCode/100 == 2 {
		return reply, response.Header, nil
	}
	return nil, nil, &Refusal{response.StatusCode, reply, RetryAfter(response.Header), redirectTarget(response)}
}

// redirectTarget leaves out the path and the query, which are often the request's own.
func redirectTarget(response *http.Response) string {
	target, err := response.Location()
	if err != nil {
		return ""
	}
	return target.Scheme + "://" + target.Host + "/..."
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// RetryAfter is how long the header of that name asks to wait, or 0.
func RetryAfter(h http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(h.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}
