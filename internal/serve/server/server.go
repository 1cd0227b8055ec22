// Package server listens for HTTP. Plain HTTP/1.1 requests for a route.Route are answered straight off
// the connection: by a loop that serves many if they need no waiting, and else on the fast lane. Any other
// request hands its connection to net/http for good. HTTP/2 has a lane of its own, on package h2, which
// serves routes and mounts alike. A reply that goes on as a stream is left to package streams.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server/h2"
	"hotpath/internal/serve/server/quota"
	"hotpath/internal/serve/server/streams"
)

const (
	maxHeaderBytes = 64 << 10

	// quietPeriod is how long an idle connection stays open once draining starts. A client that is
	// just sending a request gets its answer, with "Connection: close", and not a reset.
	quietPeriod = 500 * time.Millisecond
)

// Options describe one listener.
type Options struct {
	Config
	Address string
	// Bind, if set, stands in for net.Listen. It returns a TCP listener.
	Bind func(network, address string) (net.Listener, error)
	// TLS, if set, makes the listener speak HTTPS.
	TLS    *tls.Config
	Routes []route.Route
	Mounts []route.Mount
	// CatchAll, if set, gets every request as it was sent, in place of Routes and Mounts. Its
	// Pattern is ignored, and it sets its own deadlines for bodies.
	CatchAll *route.Mount
	// Unserved, if set, is told of each request that gets a 404 or a 405 for want of a handler. It has no body.
	Unserved func(*route.Request, *route.Error)
	// Descriptors, if set, stand in for the pool that all listeners of the process share.
	Descriptors *Descriptors
	// Memory, if set, does the same for the memory of heads and stalled streams.
	Memory  *quota.Pool
	Metrics *Metrics
	Log     *slog.Logger
}

// A Server is one listener and its connections.
type Server struct {
	opts      Options
	listener  *net.TCPListener
	routing   atomic.Pointer[routing]
	http      *http.Server
	http2     h2.Options
	handoffs  *handoffListener
	conns     *connSet
	streams   *streams.Set
	draining  atomic.Bool
	postponed sharedGathering
	loops     []*loop
	running   sync.WaitGroup

	warnOfMemory rate.Sometimes

	// These belong to the accept loop.
	warnOfDescriptors rate.Sometimes
	nextEviction      time.Time
	accepted          uint
}

// Listen binds the address and starts to serve.
func Listen(opts Options) (*Server, error) {
	descriptors := cmp.Or(opts.Descriptors, processDescriptors())
	opts.Memory = cmp.Or(opts.Memory, processMemory)
	s := &Server{opts: opts, conns: newConnSet(opts.MaxConnections, descriptors, opts.Metrics)}
	s.warnOfDescriptors.Interval = time.Minute
	s.warnOfMemory.Interval = time.Minute
	var first reload.Change
	if err := s.Prepare(&first, opts.Config, opts.Routes, opts.Mounts); err != nil {
		return nil, err
	}
	first.Commit()
	bind := opts.Bind
	if bind == nil {
		bind = net.Listen
	}
	listener, err := bind("tcp", opts.Address)
	if err != nil {
		return nil, err
	}
	s.streams, err = streams.NewSet(opts.WriteTimeout)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if err := s.startLoops(); err != nil {
		s.streams.Close()
		return nil, errors.Join(err, listener.Close())
	}
	s.listener = listener.(*net.TCPListener)
	s.handoffs = newHandoffListener(listener.Addr())
	s.http2 = h2.Options{HeaderTimeout: opts.HeaderTimeout, IdleTimeout: opts.IdleTimeout, Memory: opts.Memory}
	s.http = &http.Server{
		Handler:           s,
		ReadHeaderTimeout: opts.HeaderTimeout,
		IdleTimeout:       opts.IdleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnState:         markState,
		ErrorLog:          slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
	}
	s.running.Go(func() { _ = s.http.Serve(s.handoffs) }) // It ends only by Shutdown.
	s.running.Go(s.accept)
	return s, nil
}

// Addr is the bound address.
func (s *Server) Addr() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

func (s *Server) accept() {
	for s.conns.waitForRoom() {
		tcp, err := s.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Most likely out of file descriptors, which closing connections will free.
			s.opts.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(250 * time.Millisecond)
			continue
		}
		c := s.conns.add(tcp, s.nextLoop())
		s.admit(c)
		now := time.Now()
		c.markIdle(now)
		if c.loop == nil || !c.loop.take(c, false, now.Add(s.opts.HeaderTimeout)) {
			s.running.Go(func() { s.serve(c) })
		}
	}
}

func (s *Server) serve(c *conn) {
	var stream net.Conn = c
	if s.opts.TLS != nil {
		secure := tls.Server(c, s.opts.TLS)
		_ = c.SetDeadline(time.Now().Add(s.opts.HeaderTimeout))
		if err := secure.Handshake(); err != nil {
			s.opts.Log.Debug("TLS handshake failed", "peer", s.forLog(c.peer), "error", err)
			refusePlainHTTP(err)
			_ = c.Close()
			return
		}
		stream = secure
		switch secure.ConnectionState().NegotiatedProtocol {
		case protocolHTTP2:
			// A new goroutine leaves behind the large stack that the handshake needed.
			s.running.Go(func() { s.serveHTTP2(c, secure) })
			return
		case protocolACME: // The handshake was the whole answer.
			_ = secure.Close()
			return
		}
	}
	if len(s.opts.Routes) == 0 {
		s.handOff(stream, nil)
		return
	}
	newLane(s, c, stream).run(s.opts.HeaderTimeout)
}

// Drain moves clients to other nodes: every HTTP/1.1 reply from now on closes its connection, and
// HTTP/2 connections get a GOAWAY. New connections are still taken.
func (s *Server) Drain() {
	if !s.draining.Swap(true) {
		s.conns.eachHTTP2((*h2.Conn).Drain)
	}
}

// Shutdown stops listening and waits for the requests in flight, hijacked connections included.
// Streams get their farewell. When ctx ends it cuts what is left and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	s.conns.stopAdmitting()
	_ = s.listener.Close()
	s.streams.End()
	defer s.streams.Close()
	defer s.http2.Workers.Stop()

	quiet, cancel := context.WithTimeout(ctx, quietPeriod)
	defer cancel()
	_ = s.conns.waitUntilEmpty(quiet)

	s.conns.wakeIdle()
	s.conns.eachHTTP2((*h2.Conn).Shutdown)
	err := errors.Join(s.http.Shutdown(ctx), s.conns.waitUntilEmpty(ctx))
	s.stopLoops()
	if err != nil {
		s.conns.closeAll()
		return ctx.Err()
	}
	s.running.Wait()
	return nil
}
