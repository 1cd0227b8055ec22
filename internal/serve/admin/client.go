package admin

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const callTimeout = 30 * time.Second

// A Client calls a running server's admin API. It uses no proxy and follows no redirect, so its token goes
// to one address only.
type Client struct {
	// api is the URL that stands for /api in a path.
	api       string
	token     config.Secret
	key       string
	transport http.RoundTripper
}

// NewTransport returns one for [NewClient]. dialTLS makes its HTTPS connections.
func NewTransport(dialTLS func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{DialTLSContext: dialTLS, ResponseHeaderTimeout: callTimeout, IdleConnTimeout: callTimeout, MaxIdleConnsPerHost: 8}
}

// NewClient returns a client of the server at url.
func NewClient(url string, token config.Secret, transport http.RoundTripper) *Client {
	return &Client{api: url + "/api", token: token, transport: transport}
}

func newLocalClient(url string, token config.Secret, key string) *Client {
	c := NewClient(url, token, NewTransport(dialThisMachine))
	c.key = key
	return c
}

// dialThisMachine takes any certificate, since the listener's names its public address or has expired, and
// commands must still work. That is safe only while the connection does not leave the machine.
func dialThisMachine(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if from, to := conn.LocalAddr().(*net.TCPAddr).IP, conn.RemoteAddr().(*net.TCPAddr).IP; !to.IsLoopback() && !to.Equal(from) {
		_ = conn.Close()
		return nil, fmt.Errorf("%s is not this machine", address)
	}
	return tls.Client(conn, &tls.Config{InsecureSkipVerify: true}), nil
}

// Under returns a client whose calls to /api/X go to prefix/X.
func (c *Client) Under(prefix string) *Client {
	under := *c
	under.api = c.urlOf(prefix)
	return &under
}

func (c *Client) urlOf(path string) string { return c.api + strings.TrimPrefix(path, "/api") }

// Call sends in, unless it is nil, as JSON and decodes the reply into out.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := c.Open(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.UnmarshalRead(body, out)
}

// Open is Call for a reply that is a stream. A refusal comes back as a *route.Error.
func (c *Client) Open(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	var body []byte
	if in != nil {
		body = route.Marshal(in)
	}
	response, err := c.Do(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("the server does not answer; is it still running? %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, route.ReadError(response)
}

// Do returns the response, whatever its status. The path starts with /api/.
func (c *Client) Do(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.urlOf(path), body)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.token))
	}
	if c.key != "" {
		request.Header.Set(keyHeader, c.key)
	}
	return c.transport.RoundTrip(request)
}
