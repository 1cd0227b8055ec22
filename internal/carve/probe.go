package carve

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"hotpath/internal/platform/config"
)

// A Probe tries one server that carve sends requests to.
type Probe struct {
	// Role is "monolith" or "candidate", and Name is a candidate's route.
	Role, Name string
	URL        config.URL
	Try        func(context.Context) error
}

// Probes covers the monolith, and the candidates that are not in this process.
func (c *Config) Probes() (probes []Probe) {
	add := func(s side, name string, urls config.URLs, healthPath string) {
		for i, e := range newBalancer(c, s, urls, healthPath, slog.New(slog.DiscardHandler), nil).backEnds {
			probes = append(probes, Probe{s.String(), name, urls[i], e.probe})
		}
	}
	add(monolithSide, "", c.Monolith, c.Health)
	for _, r := range c.Routes {
		if !r.isLocal() {
			add(candidateSide, r.Name, r.To, r.Health)
		}
	}
	return probes
}

// probe asks for the health path, or else sends OPTIONS /, which changes nothing. Any answer to that
// shows that the server is there, except those with which a proxy says that it is not.
func (e *backEnd) probe(ctx context.Context) error {
	if e.healthPath != "" {
		return e.askHealth(ctx)
	}
	status, err := e.ask(ctx, http.MethodOptions, &url.URL{Path: "/"})
	switch status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fmt.Errorf("it answered OPTIONS / with %d %s", status, http.StatusText(status))
	}
	return err
}
