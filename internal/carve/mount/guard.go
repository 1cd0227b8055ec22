package mount

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hotpath/internal/carve/cpu"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const (
	// timeoutHeader lets a caller bring its request's deadline forward.
	timeoutHeader = "X-Timeout-Ms"
	// smallBody is the size up to which a body is read before its handler starts.
	smallBody = 64 << 10
	// streamGrace lets a context end for its deadline before a read that times out cancels it.
	streamGrace = 100 * time.Millisecond
)

// Options describe the listener that the handlers are on.
type Options struct {
	Config
	// Loopback is true if only this machine can reach the listener.
	Loopback bool
	// WriteTimeout is how long after its deadline a reply may take to leave.
	WriteTimeout time.Duration
	Log          *slog.Logger
	Metrics      prometheus.Registerer
}

// A Guard stands in front of every mounted handler.
type Guard struct {
	opts     Options
	panics   *prometheus.CounterVec
	config   atomic.Pointer[Config]
	pool     *cpu.Pool
	patterns []string
	names    []string // as in the label `route`
}

// NewGuard returns a Guard, and sizes the process's CPU pool.
func NewGuard(opts Options) *Guard {
	g := &Guard{opts: opts, pool: cpu.Shared()}
	g.panics = promauto.With(opts.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "hotpath_mounts_panics_total", Help: "Panics in mounted handlers.",
	}, []string{"route"})
	if opts.Metrics != nil {
		opts.Metrics.MustRegister(poolMetrics(g.pool))
	}
	g.Apply(opts.Config)
	return g
}

// Apply switches to settings that have passed Check.
func (g *Guard) Apply(c Config) {
	g.config.Store(&c)
	g.pool.Resize(c.Pool.Slots, c.Pool.Queue)
}

type insideKey struct{}

// Inside lets the requests that pass through it call mounted handlers without a token.
func Inside(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), insideKey{}, true)))
	})
}

// Access tells a person who may call the handlers.
func (g *Guard) Access() string {
	switch c := g.config.Load(); {
	case g.opts.Loopback:
		return "open to this machine"
	case c.Public:
		return "open to everyone"
	case len(c.Tokens) > 0:
		return "needs a token from mounts.tokens"
	}
	return "closed until mounts.tokens or mounts.public is set"
}

// Wrap returns m behind the guard.
func (g *Guard) Wrap(m route.Mount) route.Mount {
	g.patterns = append(g.patterns, m.Pattern)
	g.names = append(g.names, m.Name)
	next, panics := m.Handler, g.panics.WithLabelValues(m.Name)
	m.Handler = http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		timeout, refusal := g.admit(to, r)
		if refusal != nil {
			refusal.Send(to)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		_ = http.NewResponseController(to).SetWriteDeadline(time.Now().Add(timeout + g.opts.WriteTimeout))
		r = r.WithContext(ctx)
		if refusal := g.limitBody(to, r); refusal != nil {
			refusal.Send(to)
			return
		}

		w := &watchedWriter{ResponseWriter: to}
		defer func() {
			switch cause := recover(); cause {
			case nil:
			case http.ErrAbortHandler:
				panic(cause)
			default:
				panics.Inc()
				g.opts.Log.Error("mounted handler panicked", "route", m.Name, "panic", cause, "stack", string(debug.Stack()))
				if w.started {
					panic(http.ErrAbortHandler) // Half a reply must not pass for a whole one.
				}
				w.replace(route.Errorf(http.StatusInternalServerError, "internal", "the handler panicked; the server's log has the cause"))
			}
		}()
		next.ServeHTTP(w, r)
		if !w.started && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			w.replace(route.Errorf(http.StatusGatewayTimeout, "deadline_exceeded", "the handler did not answer within %v", timeout))
		}
	})
	return m
}

// admit returns the time that the request may take.
func (g *Guard) admit(w http.ResponseWriter, r *http.Request) (time.Duration, *route.Error) {
	c := g.config.Load()
	if !g.opts.Loopback && !c.Public && r.Context().Value(insideKey{}) == nil {
		if !config.MatchesAny(c.Tokens, route.BearerToken(r)) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return 0, route.Errorf(http.StatusUnauthorized, "unauthorized", "send a bearer token from mounts.tokens, or set mounts.public: true")
		}
	}
	asked := r.Header.Get(timeoutHeader)
	if asked == "" {
		return c.Timeout, nil
	}
	ms, err := strconv.ParseUint(asked, 10, 32)
	if err != nil || ms == 0 {
		return 0, route.Errorf(http.StatusBadRequest, "bad_timeout", "%s must be a whole number of milliseconds above 0, not %.40q", timeoutHeader, asked)
	}
	return min(c.Timeout, time.Duration(ms)*time.Millisecond), nil
}

func (g *Guard) limitBody(w http.ResponseWriter, r *http.Request) *route.Error {
	maxBody := g.config.Load().MaxBody
	switch limit := int64(maxBody); {
	case r.ContentLength > limit:
		return route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the body has %d bytes, and mounts.max_body is %v", r.ContentLength, maxBody)
	case r.ContentLength > 0 && r.ContentLength <= smallBody:
		// net/http watches for a hang-up only once the body has been read to its end.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return route.Errorf(http.StatusBadRequest, "bad_body", "cannot read the body: %v", err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	default:
		if deadline, _ := r.Context().Deadline(); r.ContentLength < 0 {
			// It may be an RPC client's stream, which lasts until the deadline and not for body_timeout.
			_ = http.NewResponseController(w).SetReadDeadline(deadline.Add(streamGrace))
		}
		r.Body = http.MaxBytesReader(w, r.Body, limit)
	}
	return nil
}
