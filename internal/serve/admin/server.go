// Package admin is the operator's listener (metrics, profiles and each part's API) and the client
// that commands use to reach it.
package admin

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/certs"
	"hotpath/internal/serve/server"
)

const maxRequestBody = 1 << 20

// ProcessHeader is in each reply to a request that was let in. No two servers give it the same value.
const ProcessHeader = "Hotpath-Process"

// NewMux returns the routes that every admin listener has. Parts add theirs under /api/.
func NewMux(metrics prometheus.Gatherer) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		part, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/"), "/")
		if part == "sinks" {
			part = "ingest"
		}
		route.Errorf(http.StatusNotFound, "not_found", "this server does not run %.40s, or it has no such route; is %[1]s configured?", part).Send(w)
	})
	return mux
}

// A Server is a running admin listener.
type Server struct {
	listener net.Listener
	http     *http.Server
	log      *slog.Logger
	token    atomic.Pointer[config.Secret]
	key      config.Secret
	process  string
	scheme   string
	dataDir  string // set by Publish

	closed <-chan struct{}
	cancel context.CancelFunc
	done   sync.WaitGroup
}

// Serve answers on listener until Close, over TLS if certificates is not nil.
func Serve(listener net.Listener, certificates certs.Source, token config.Secret, routes http.Handler, log *slog.Logger) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{listener: listener, log: log, key: config.Secret(rand.Text()), process: rand.Text(), scheme: "http", closed: ctx.Done(), cancel: cancel}
	s.SetToken(token)
	if certificates != nil {
		s.scheme, listener = "https", tls.NewListener(listener, &tls.Config{GetCertificate: certificates.GetCertificate})
	}
	s.http = &http.Server{
		Handler:           s.guard(route.LimitBodies(routes, maxRequestBody)),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.done.Go(func() { _ = s.http.Serve(listener) }) // It ends only when the listener is closed.
	return s
}

// SetToken replaces admin_token for the requests that come from now on.
func (s *Server) SetToken(token config.Secret) { s.token.Store(&token) }

// StopAccepting leaves new connections to another process that has the same socket, and closes
// those that are idle, so that their clients move too.
func (s *Server) StopAccepting() {
	_ = s.listener.Close()
	s.http.SetKeepAlivesEnabled(false)
}

// URL reaches the listener from this machine.
func (s *Server) URL() string {
	return s.scheme + "://" + server.LocalAddress(s.listener.Addr())
}

// Address is the one that the listener is bound to.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Client reaches the listener from this process.
func (s *Server) Client() *Client { return newLocalClient(s.URL(), *s.token.Load(), string(s.key)) }

// Close ends open streams, gives them a second to say so, and stops.
func (s *Server) Close() {
	s.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	s.done.Wait()
	s.retract()
}

// guard keeps web pages out. Without a token, a page could reach a loopback listener by pointing
// its own host name at 127.0.0.1, and the Host header gives that away. With a token any name may
// be used, as Prometheus does, since such a page does not have the token.
func (s *Server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := *s.token.Load()
		_, password, _ := r.BasicAuth()
		allowed := token == "" || token.Matches(route.BearerToken(r)) || token.Matches(password) || s.key.Matches(r.Header.Get(keyHeader))
		switch {
		case token == "" && !server.IsLoopback(r.Host):
			route.Errorf(http.StatusForbidden, "foreign_host", "the admin listener answers as localhost, not as %.100q; set admin_token to use other names", r.Host).Send(w)
		case !allowed:
			// The challenge would make a browser prompt at each of the console's polls. The page asks instead.
			if r.Header.Get("X-Requested-With") == "" {
				w.Header().Set("WWW-Authenticate", `Basic realm="hotpath admin"`)
			}
			route.Errorf(http.StatusUnauthorized, "unauthorized", "send admin_token as a bearer token or as the Basic password").Send(w)
		case origins.Check(r) != nil:
			route.Errorf(http.StatusForbidden, "cross_origin", "the admin listener takes no changes from other sites' pages").Send(w)
		default:
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set(ProcessHeader, s.process)
			next.ServeHTTP(w, r)
		}
	})
}
