package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const (
	addressFile = "admin.url"
	callTimeout = 30 * time.Second
)

// Publish leaves the listener's URL in the data folder for [Dial], and returns how to take it back.
func (s *Server) Publish(dataDir string) (retract func(), err error) {
	path := filepath.Join(dataDir, addressFile)
	if err := os.MkdirAll(dataDir, 0o750); err != nil {
		return nil, err
	}
	return func() {
		// A successor may have put its own there already.
		if text, _ := os.ReadFile(path); string(text) == s.URL() {
			_ = os.Remove(path)
		}
	}, os.WriteFile(path, []byte(s.URL()), 0o640)
}

// A Client calls a running server's admin API.
type Client struct {
	url   string
	token config.Secret
	http  http.Client
}

// Dial finds the server that runs on dataDir.
func Dial(dataDir string, token config.Secret) (*Client, error) {
	url, err := os.ReadFile(filepath.Join(dataDir, addressFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no server is running on %s; start `hotpath serve`, or pass the --config that it uses", dataDir)
	}
	transport := &http.Transport{ResponseHeaderTimeout: callTimeout} // and no proxy
	return &Client{strings.TrimSpace(string(url)), token, http.Client{Transport: transport}}, err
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
