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

// Config is the `carve` group of settings.
type Config struct {
	Listen      string        `yaml:"listen" reload:"restart"`
	Monolith    config.URL    `yaml:"monolith"`
	Timeout     time.Duration `yaml:"timeout"`
	KeepAlive   string        `yaml:"keep_alive"`
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	Routes      []RouteConfig `yaml:"routes"`
}

// RouteConfig is one entry of `carve.routes`.
type RouteConfig struct {
	Name        string       `yaml:"name"`
	Match       string       `yaml:"match"`
	To          config.URL   `yaml:"to"`
	Percent     float64      `yaml:"percent"`
	Shadow      float64      `yaml:"shadow"`
	Repeatable  bool         `yaml:"repeatable"`
	Sticky      StickyConfig `yaml:"sticky"`
	Auth        string       `yaml:"auth"`
	AuthRequest string       `yaml:"auth_request"`
	AuthHeaders []string     `yaml:"auth_headers"`
	// AuthReplyHeaders go from the check's reply to the user's.
	AuthReplyHeaders []string      `yaml:"auth_reply_headers"`
	Timeout          time.Duration `yaml:"timeout"`
	MaxBody          config.Size   `yaml:"max_body"`
	MaxCopies        int           `yaml:"max_copies"`
	Breaker          BreakerConfig `yaml:"breaker"`
	Compare          compare.Rules `yaml:"compare"`
}

// StickyConfig names what keeps a user on one side of a rollout. The header goes first.
type StickyConfig struct {
	Header string `yaml:"header"`
	Cookie string `yaml:"cookie"`
}

// BreakerConfig says when a route goes back to the monolith, and for how long.
type BreakerConfig struct {
	Window       int           `yaml:"window"`
	ErrorPercent float64       `yaml:"error_percent"`
	Cooldown     time.Duration `yaml:"cooldown"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.Listen = "127.0.0.1:8000"
	c.Timeout = 5 * time.Minute
	c.KeepAlive = keepAliveRepeatable
	c.IdleTimeout = time.Second // Node closes after five, and gunicorn after two.
}

// SetDefaults implements config.Defaulter.
func (r *RouteConfig) SetDefaults() {
	r.Timeout = 10 * time.Second
	r.AuthRequest = authHeaders
	r.MaxBody = config.MiB
	r.MaxCopies = 128
	r.Breaker = BreakerConfig{Window: 50, ErrorPercent: 20, Cooldown: 5 * time.Second}
}

// Check validates the settings, except for the address to listen on.
func (c *Config) Check(at config.Place) {
	if u := checkServer(at.Key("monolith"), c.Monolith); u != nil && strings.Trim(u.Path, "/") != "" {
		at.Key("monolith").Failf("%q must have no path, since requests keep their own", c.Monolith)
	}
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
	if r.To == "" {
		at.Failf("is required: a URL, or a path that this process serves")
		return
	}
	if !r.isLocal() && checkServer(at, r.To) == nil {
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
	if _, err := url.ParseRequestURI(r.Auth); r.Auth != "" && (err != nil || r.Auth[0] != '/') {
		at.Key("auth").Failf("must be a path on the monolith, such as /auth/check")
	}
	config.OneOf(at.Key("auth_request"), r.AuthRequest, authHeaders, authFull, authNone)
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
		method, _, _ := splitPattern(r.Match)
		if isSafe(method) || method == http.MethodOptions || r.AuthRequest != authHeaders {
			continue
		}
		problem, fix := "its auth check is a GET, which CSRF middleware lets through", "set auth_request: full"
		if r.Auth == "" {
			problem, fix = "has no auth check, so the monolith's login and CSRF checks do not guard its candidate", "set auth and auth_request: full, or auth_request: none if it needs neither"
		}
		warnings = append(warnings, fmt.Sprintf("carve route %q can take a %s, and %s; %s", r.Name, cmp.Or(method, http.MethodPost), problem, fix))
	}
	return warnings
}

func (r *RouteConfig) isLocal() bool { return strings.HasPrefix(string(r.To), "/") }

func isSafe(method string) bool { return method == http.MethodGet || method == http.MethodHead }
