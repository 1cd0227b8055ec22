package app

import (
	"errors"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

// routesOf returns what a listener serves. All but the main one have a catch-all in their place.
func (a *App) routesOf(listener string, s *state) (routes []route.Route, mounts []route.Mount) {
	if listener != listenMain {
		return nil, nil
	}
	routes = healthRoutes(a.readiness(nil))
	for _, p := range s.ordered() {
		routes = append(routes, readinessRoute(p.kind, a.readiness(p.ready)))
		routes = append(routes, p.routes...)
		if p.routesUnder != nil {
			routes = append(routes, p.routesUnder(s.config)...)
		}
		mounts = append(mounts, p.mounts...)
	}
	return routes, mounts
}

// plannedRoutes lists, without handlers, what the main listener would serve besides the mounts.
func (c *Config) plannedRoutes(mounts []route.Mount) []route.Route {
	routes := healthRoutes(nil)
	for _, kind := range c.enabledParts(mounts) {
		routes = append(routes, readinessRoute(kind, nil))
		if kind.routes != nil {
			routes = append(routes, kind.routes(c)...)
		}
	}
	return routes
}

// CheckRouting finds what would stop a binary with these mounts from starting: a pattern that is
// invalid or clashes, or a carve route whose `to` it does not serve. The 404s of such a route would
// reach users as real answers, so that is an error in a rollout. In shadow they are only differences.
func (c *Config) CheckRouting(mounts []route.Mount) (warnings []string, err error) {
	routes := c.plannedRoutes(mounts)
	router, err := server.NewRouter(routes, mounts)
	if err != nil || c.Carve == nil {
		return nil, err
	}
	var patterns []string
	for _, r := range routes {
		patterns = append(patterns, r.Methods[0]+" "+r.Path)
	}
	for _, m := range mounts {
		patterns = append(patterns, m.Pattern)
	}
	for _, r := range c.Carve.Routes {
		problem := r.CheckReach(patterns, router.Serves)
		if r.Percent > 0 {
			err = errors.Join(err, problem)
		} else if problem != nil {
			warnings = append(warnings, problem.Error())
		}
	}
	return warnings, err
}
