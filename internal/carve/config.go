package carve

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/carve/compare"
	"hotpath/internal/platform/config"
)

// The values of Config.KeepAlive.
const (
	keepAliveRepeatable = "repeatable"
	keepAliveAlways     = "always"
)

const maxServers = 256

// Config is the `carve` group of settings.
type Config struct {
	// Listen is the proxy's address. The default is 127.0.0.1:8000.
	Listen string `yaml:"listen" reload:"restart"`
	// Monolith is the monolith's URL, without a path, or a list of up to 256 servers that run it. Each
	// request goes to the one that has the fewest waiting. It is required.
	Monolith config.URLs `yaml:"monolith"`
	// Health is a path on the monolith, such as /healthz. A server is out of service from when it fails
	// to answer it twice in a row, with a status under 400 within 2s, until it passes once. By default
	// a server is out of service only while it takes no connections.
	Health string `yaml:"health"`
	// HealthInterval is the time between checks of each server, the candidates' too. The default is 2s,
	// and the range 10ms to 1h.
	HealthInterval time.Duration `yaml:"health_interval"`
	// Timeout is how long to wait for the head of the monolith's reply. The default is 5m, and the most 24h.
	Timeout time.Duration `yaml:"timeout"`
	// KeepAlive says which requests reuse connections to back ends: `repeatable`, the default, for those
	// that may be sent twice, or `always`, with which a POST can get a 502 if its connection is closed under it.
	KeepAlive string `yaml:"keep_alive"`
	// IdleTimeout is how long an idle connection to a back end is kept. Keep it under the back end's own.
	// The default is 1s, and the most 1h.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// Routes are the requests that have a candidate. All others go to the monolith.
	Routes []RouteConfig `yaml:"routes"`
}

// RouteConfig is one entry of `carve.routes`.
type RouteConfig struct {
	// Name is the route's name in reports and metrics. It is required.
	Name string `yaml:"name"`
	// Match is a pattern in the syntax of Go's http.ServeMux, such as `GET /orders/{id}`. It is required.
	Match string `yaml:"match"`
	// To is the candidate: a path that this process serves, a URL, or a list of up to 256 URLs with the
	// same path. That path may use the wildcards of `match`; without one, requests keep their own. It is required.
	To config.URLs `yaml:"to"`
	// Health is a path on each server in `to`, which is checked as `carve.health` is. There is none by default.
	Health string `yaml:"health"`
	// Percent is the share of requests that the candidate answers, from 0, the default, to 100.
	Percent float64 `yaml:"percent"`
	// Shadow is the percentage of the remaining requests that is copied to the candidate and compared,
	// from 0, the default, to 100.
	Shadow float64 `yaml:"shadow"`
	// Repeatable says that a request of any method may be sent twice, as a copy or a fallback. By
	// default only GET and HEAD are.
	Repeatable bool `yaml:"repeatable"`
	// Sticky keeps each user on one side of a rollout. By default each request is placed at random.
	Sticky StickyConfig `yaml:"sticky"`
	// Auth is a path on the monolith that must answer with a 2xx before the candidate gets a request.
	// There is none by default.
	Auth string `yaml:"auth"`
	// AuthRequest is what that check is sent: `headers` for a GET without a body, or `full` for the
	// request's own method and body, which CSRF middleware needs. `none` says that a route needs no check.
	// A route that has `auth` and can take a POST must set it; for others the default is `headers`.
	AuthRequest string `yaml:"auth_request"`
	// AuthHeaders go from the check's reply to the candidate. A client's own headers of these names
	// reach no route's candidate, except for Authorization and Cookie on routes that do not list them.
	AuthHeaders []string `yaml:"auth_headers"`
	// AuthReplyHeaders go from the check's reply to the user's, in place of the candidate's. Set-Cookie always does.
	AuthReplyHeaders []string `yaml:"auth_reply_headers"`
	// Timeout is how long to wait for the candidate. The default is 10s, and the most 24h.
	Timeout time.Duration `yaml:"timeout"`
	// MaxBody is the largest body that is kept to check, repeat or compare. Larger ones still stream.
	// The default is 1MiB, and the most 256MiB.
	MaxBody config.Size `yaml:"max_body"`
	// MaxCopies is how many shadow copies may be in flight before more are dropped. The default is 128,
	// and the most 10,000.
	MaxCopies int `yaml:"max_copies"`
	// Breaker says when a failing candidate's share goes back to the monolith, and for how long.
	Breaker BreakerConfig `yaml:"breaker"`
	// Compare says which differences between two replies count.
	Compare compare.Rules `yaml:"compare"`
}

// StickyConfig names what keeps a user on one side of a rollout.
type StickyConfig struct {
	// Header names a header that identifies a user.
	Header string `yaml:"header"`
	// Cookie names a cookie that identifies a user, for requests without that header.
	Cookie string `yaml:"cookie"`
}

// BreakerConfig says when a route goes back to the monolith, and for how long.
type BreakerConfig struct {
	// Window is how many of the latest requests count. The default is 50, and the most 100,000.
	Window int `yaml:"window"`
	// ErrorPercent is the share of the window whose failure trips the route. The default is 20.
	ErrorPercent float64 `yaml:"error_percent"`
	// Cooldown is the wait before a tripped route's candidate gets a trial. The default is 5s, and the most 24h.
	Cooldown time.Duration `yaml:"cooldown"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.Listen = "127.0.0.1:8000"
	c.Timeout = 5 * time.Minute
	c.HealthInterval = 2 * time.Second
	c.KeepAlive = keepAliveRepeatable
	c.IdleTimeout = time.Second // Node closes after five, and gunicorn after two.
}

// SetDefaults implements config.Defaulter.
func (r *RouteConfig) SetDefaults() {
	r.Timeout = 10 * time.Second
	r.MaxBody = config.MiB
	r.MaxCopies = 128
	r.Breaker = BreakerConfig{Window: 50, ErrorPercent: 20, Cooldown: 5 * time.Second}
}

// Check validates the settings, except for the address to listen on.
func (c *Config) Check(at config.Place) {
	if path := checkServers(at.Key("monolith"), c.Monolith); strings.Trim(path, "/") != "" {
		at.Key("monolith").Failf("must have no path, since requests keep their own")
	}
	checkPath(at.Key("health"), c.Health, "the monolith, such as /healthz")
	config.Between(at.Key("health_interval"), c.HealthInterval, 10*time.Millisecond, time.Hour)
	config.Between(at.Key("timeout"), c.Timeout, time.Millisecond, 24*time.Hour)
	config.OneOf(at.Key("keep_alive"), c.KeepAlive, keepAliveRepeatable, keepAliveAlways)
	config.Between(at.Key("idle_timeout"), c.IdleTimeout, time.Millisecond, time.Hour)

	names := map[string]bool{}
	for i, r := range c.Routes {
		at := at.Key("routes").Index(i)
		at.Key("name").CheckName(r.Name, names)
		r.checkMatch(at.Key("match"), c.Routes[:i])
		r.checkTo(at.Key("to"))
		r.check(at)
	}
}

// checkServers returns the path that the URLs share.
func checkServers(at config.Place, urls config.URLs) (path string) {
	if len(urls) == 0 {
		at.Failf("is required")
	}
	if len(urls) > maxServers {
		at.Failf("lists %d servers, and the most is %d", len(urls), maxServers)
	}
	hosts := map[string]bool{}
	for i, address := range urls {
		at := at
		if len(urls) > 1 {
			at = at.Index(i)
		}
		u := checkServer(at, address)
		if u == nil {
			continue
		}
		if hosts[u.Host] {
			at.Failf("%q is listed twice", u.Host)
		}
		if len(hosts) > 0 && cmp.Or(u.Path, "/") != path {
			at.Failf("must have the same path as the others in the list")
		}
		hosts[u.Host], path = true, cmp.Or(u.Path, "/")
	}
	return path
}

// checkPath takes "" for none.
func checkPath(at config.Place, path, where string) {
	if _, err := url.ParseRequestURI(path); path != "" && (err != nil || path[0] != '/') {
		at.Failf("must be a path on %s", where)
	}
}

func checkServer(at config.Place, address config.URL) *url.URL {
	at.CheckURL(address, "http", "https")
	u, err := address.Parse()
	switch {
	case err != nil:
		at.Failf("%v", err)
	case u.Hostname() == "":
		at.Failf("%q names no host", address)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		at.Failf("must have no user, password, query or fragment, since requests keep their own")
	default:
		return u
	}
	return nil
}

func (r *RouteConfig) checkMatch(at config.Place, earlier []RouteConfig) {
	if r.Match == "" {
		at.Failf("is required, such as `POST /Count` or `GET /users/{id}`")
	} else if err := tryPatterns(r.Match); err != nil {
		at.Failf("%v", err)
	} else if method, _, _ := splitPattern(r.Match); method != strings.ToUpper(method) {
		at.Failf("the method must be in capitals: %s", strings.ToUpper(method))
	}
	for _, other := range earlier {
		if tryPatterns(other.Match) == nil && tryPatterns(other.Match, r.Match) != nil {
			at.Failf("%q clashes with %q of the route %q: a request can match both, and neither is more specific", r.Match, other.Match, other.Name)
		}
	}
}

func (r *RouteConfig) checkTo(at config.Place) {
	if len(r.To) == 0 {
		at.Failf("is required: a URL, or a path that this process serves")
		return
	}
	if !r.isLocal() && checkServers(at, r.To) == "" {
		return
	}
	if _, err := parseTarget(r); err != nil {
		at.Failf("%v", err)
	}
}

func (r *RouteConfig) check(at config.Place) {
	config.Between(at.Key("percent"), r.Percent, 0, 100)
	config.Between(at.Key("shadow"), r.Shadow, 0, 100)
	if method, _, _ := splitPattern(r.Match); r.Shadow > 0 && !r.Repeatable && !isSafe(cmp.Or(method, http.MethodGet)) {
		at.Key("shadow").Failf("would send each %s twice; if that does no harm, set repeatable: true", method)
	}
	for key, name := range map[string]string{"header": r.Sticky.Header, "cookie": r.Sticky.Cookie} {
		if name != "" && !httpguts.ValidHeaderFieldName(name) {
			at.Key("sticky").Key(key).Failf("%q is not the name of a %s", name, key)
		}
	}
	checkPath(at.Key("health"), r.Health, "the candidate, such as /healthz")
	if r.Health != "" && r.isLocal() {
		at.Key("health").Failf("is for a candidate that is a URL, and this one is in this process")
	}
	r.checkAuth(at)
	config.Between(at.Key("timeout"), r.Timeout, time.Millisecond, 24*time.Hour)
	config.Between(at.Key("max_body"), r.MaxBody, 1, 256*config.MiB)
	config.Between(at.Key("max_copies"), r.MaxCopies, 1, 10_000)
	config.Between(at.Key("breaker").Key("window"), r.Breaker.Window, 1, 100_000)
	config.Between(at.Key("breaker").Key("error_percent"), r.Breaker.ErrorPercent, 0.01, 100)
	config.Between(at.Key("breaker").Key("cooldown"), r.Breaker.Cooldown, time.Millisecond, 24*time.Hour)
	r.Compare.Check(at.Key("compare"))
}

func (r *RouteConfig) checkAuth(at config.Place) {
	checkPath(at.Key("auth"), r.Auth, "the monolith, such as /auth/check")
	if r.AuthRequest != "" {
		config.OneOf(at.Key("auth_request"), r.AuthRequest, authHeaders, authFull, authNone)
	} else if method := r.writingMethod(); method != "" && r.Auth != "" {
		at.Key("auth_request").Failf("is required, since the route has auth and can take a %s: "+
			"`full` if the monolith checks CSRF tokens, or `headers` if a GET without the body is check enough", method)
	}
	if r.AuthRequest == authFull && r.Auth == "" {
		at.Key("auth_request").Failf("says what the auth check is sent, so auth must be set")
	}
	if r.AuthRequest == authNone && r.Auth != "" {
		at.Key("auth_request").Failf("is none, but auth is set; remove one of them")
	}
	for key, names := range map[string][]string{"auth_headers": r.AuthHeaders, "auth_reply_headers": r.AuthReplyHeaders} {
		compare.CheckHeaders(at.Key(key), names)
		if len(names) > 0 && r.Auth == "" {
			at.Key(key).Failf("come from the reply to the auth check, so auth must be set")
		}
	}
	for i, name := range r.AuthReplyHeaders {
		if slices.Contains(framingHeaders, http.CanonicalHeaderKey(name)) {
			at.Key("auth_reply_headers").Index(i).Failf("%q describes the check's own body or connection, and would break the candidate's reply", name)
		}
	}
}

var framingHeaders = []string{"Connection", "Content-Encoding", "Content-Length", "Content-Range", "Trailer", "Transfer-Encoding", "Upgrade"}

// Warnings lists the routes on which a request that changes something could pass the monolith's
// protections by.
func (c *Config) Warnings() (warnings []string) {
	for _, r := range c.Routes {
		if method := r.writingMethod(); method != "" && r.Auth == "" && r.AuthRequest != authNone {
			warnings = append(warnings, fmt.Sprintf("carve route %q can take a %s, and has no auth check, so the monolith's login and CSRF checks do not guard its candidate; "+
				"set auth and auth_request: full, or auth_request: none if it needs neither", r.Name, method))
		}
	}
	return warnings
}

// writingMethod is a method that the route takes and that may change something, or "" if there is none.
func (r *RouteConfig) writingMethod() string {
	method, _, _ := splitPattern(r.Match)
	if isSafe(method) || method == http.MethodOptions {
		return ""
	}
	return cmp.Or(method, http.MethodPost)
}

func (r *RouteConfig) isLocal() bool {
	return len(r.To) == 1 && strings.HasPrefix(string(r.To[0]), "/")
}

func isSafe(method string) bool { return method == http.MethodGet || method == http.MethodHead }
