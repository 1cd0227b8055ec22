package app

import (
	"errors"
	"strings"

	"hotpath/internal/carve"
	"hotpath/internal/events/ingest"
	"hotpath/internal/fetch"
	"hotpath/internal/live"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

// CheckRouting finds what would stop a binary with these mounts from starting: a pattern that is
// invalid or clashes, or a rollout to a path that it does not serve.
func (c *Config) CheckRouting(mounts []route.Mount) (warnings []string, err error) {
	return c.checkCandidates(c.Carve, mounts)
}

// checkCandidates looks for a `to` that a process with the settings c does not serve. Its 404s would
// reach users as real answers, so that is an error in a rollout. In shadow they are only differences.
func (c *Config) checkCandidates(carved *carve.Config, mounts []route.Mount) (warnings []string, err error) {
	routes := c.outline(mounts)
	router, err := server.NewRouter(routes, mounts)
	if err != nil || carved == nil {
		return nil, err
	}
	var patterns []string
	for _, r := range routes {
		patterns = append(patterns, r.Methods[0]+" "+r.Path)
	}
	for _, m := range mounts {
		patterns = append(patterns, m.Pattern)
	}
	for _, r := range carved.Routes {
		if problem := r.CheckReach(patterns, router.Serves); r.Percent > 0 {
			err = errors.Join(err, problem)
		} else if problem != nil {
			warnings = append(warnings, problem.Error())
		}
	}
	return warnings, err
}

// outline returns the main listener's routes, as parts that have not been started give them. Their
// handlers must not be called.
func (c *Config) outline(mounts []route.Mount) []route.Route {
	var a App
	add := func(name string, routes ...route.Route) { a.parts = append(a.parts, &part{name: name, routes: routes}) }
	if c.Ingest != nil {
		add("ingest", new(ingest.Service).Routes()...)
	}
	if c.Fetch != nil {
		// Its one pattern answers 404 for all but the stores.
		method, path, _ := strings.Cut(new(fetch.Service).Mount().Pattern, " ")
		var stores []route.Route
		for _, store := range c.Fetch.Stores {
			stores = append(stores, route.Route{Methods: []string{method}, Path: strings.Replace(path, "{store}", store.Name, 1)})
		}
		add("fetch", stores...)
	}
	if c.Live != nil {
		add("live", live.Outline(c.Live)...)
	}
	if len(mounts) > 0 {
		add("mounts")
	}
	if c.Carve != nil {
		add("carve")
	}
	return a.routes()
}
