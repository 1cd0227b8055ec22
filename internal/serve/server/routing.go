package server

import (
	"net/http"
	"net/netip"

	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
)

// A routing is what a reload can change about a listener. Each request goes by the latest.
type routing struct {
	routes         table
	handler        http.Handler // what net/http runs
	trustedProxies []Network
	accessLog      bool
	hideAddress    func(netip.Addr) netip.Addr
}

// Prepare readies other routes and settings for the listener. Its connections stay open.
func (s *Server) Prepare(change *reload.Change, c Config, routes []route.Route, mounts []route.Mount) error {
	next := &routing{routes: newTable(yieldToMounts(routes, mounts), s.opts.Metrics), trustedProxies: c.TrustedProxies, accessLog: c.AccessLog, hideAddress: c.HideAddress}
	var err error
	next.handler, err = s.handler(next.routes, mounts)
	if err != nil {
		return err
	}
	change.OnCommit(func() { s.routing.Store(next) })
	return nil
}

// forLog is what logs may show of a client's address.
func (s *Server) forLog(client netip.Addr) string {
	if hide := s.routing.Load().hideAddress; hide != nil {
		client = hide(client)
	}
	if !client.IsValid() {
		return "-"
	}
	return client.String()
}

// ServeHTTP answers a request from net/http, or from within the process as if it had come in on
// the listener.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.routing.Load().handler.ServeHTTP(w, r)
}
