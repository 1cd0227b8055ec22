package admin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const callTimeout = 30 * time.Second

// A Client calls a running server's admin API.
type Client struct {
	url   string
	token config.Secret
	key   string
	http  http.Client
}

func newClient(url string, token config.Secret, key string) *Client {
	transport := &http.Transport{ResponseHeaderTimeout: callTimeout} // and no proxy
	return &Client{url, token, key, http.Client{Transport: transport}}
}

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
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.token))
	}
	request.Header.Set(keyHeader, c.key)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the server does not answer; is it still running? %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, route.ReadError(response)
}
