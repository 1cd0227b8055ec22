package carve

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"hotpath/internal/platform/config"
)

// A BackEnd is a server that carve sends requests to.
type BackEnd struct {
	// Role is "monolith" or "candidate", and Name is a candidate's route.
	Role, Name string
	URL        config.URL
	config     *Config
}

// BackEnds lists the monolith, and the candidates that are not in this process.
func (c *Config) BackEnds() []BackEnd {
	all := []BackEnd{{Role: "monolith", URL: c.Monolith, config: c}}
	for _, r := range c.Routes {
		if !r.isLocal() {
			all = append(all, BackEnd{Role: "candidate", Name: r.Name, URL: r.To, config: c})
		}
	}
	return all
}

// Try sends OPTIONS /, which changes nothing. Any answer shows that the server is there, except
// those with which a proxy says that it is not.
func (b BackEnd) Try(ctx context.Context) error {
	u, err := b.URL.Parse()
	if err != nil {
		return err
	}
	request := &http.Request{Method: http.MethodOptions, URL: &url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/"}, Header: http.Header{}}
	response, err := newUpstream(b.config, 0).fresh.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fmt.Errorf("it answered OPTIONS / with %d %s", status, http.StatusText(status))
	}
	return nil
}
