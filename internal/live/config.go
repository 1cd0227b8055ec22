package live

import (
	"slices"
	"strings"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/route"
)

// Config is the `live` group of settings.
type Config struct {
	// Documents are the documents and patterns to serve. At least one is required.
	Documents []DocumentConfig `yaml:"documents"`
	// RefreshTokens are the bearer tokens of POST /v1/live/{name}/refresh. With none, it is closed.
	RefreshTokens []config.Secret `yaml:"refresh_tokens"`
	// MaxDocuments is how many documents of patterns are in memory at once. The default is 10000,
	// and the limit a million.
	MaxDocuments int `yaml:"max_documents"`
	// MaxViewers is how many streams may be open, over all documents. The default is 50000, and the
	// limit 10 million. max_connections and the limit on open files must be above it.
	MaxViewers int `yaml:"max_viewers"`
	// Heartbeat is the longest silence before a stream gets a comment line. live.js gives a stream up
	// after twice that and 2 s more. The default is 5s, and it is from 10ms to 1h.
	Heartbeat time.Duration `yaml:"heartbeat"`
	// ReconnectWithin is the span over which the returns of viewers are scattered. The default is 10s,
	// and it is from 10ms to 1h.
	ReconnectWithin time.Duration `yaml:"reconnect_within"`
}

// DocumentConfig is one document, or a pattern of them, and its source.
type DocumentConfig struct {
	// Name is the document's name in URLs and metrics, or a pattern such as race-{id}. It is required.
	Name string `yaml:"name"`
	// URL is the source: file://, s3://, http(s)://, redis(s):// or mongodb(+srv)://. It is required.
	URL config.URL `yaml:"url"`
	// Every is the time between reads, which never overlap. The default is 1s, and it is from 10ms to 24h.
	Every time.Duration `yaml:"every"`
	// Timeout limits one read. The default is 5s, and it is from 10ms to 10m.
	Timeout time.Duration `yaml:"timeout"`
	// MaxSize is the largest document, as it is read. The default is 16MiB, and the limit 256MiB.
	MaxSize config.Size `yaml:"max_size"`
	// MaxOldSize is the memory for replaced versions that slow viewers are still being sent. Past it,
	// the viewers of the oldest are dropped. The default is 256MiB.
	MaxOldSize config.Size `yaml:"max_old_size"`
	// MaxAge is how long the document may go without changing before it is stale. By default it may
	// for ever. The limit is a year.
	MaxAge time.Duration `yaml:"max_age"`
	// WithdrawAfter is how long the source may say that the document is not there before it is
	// withdrawn. A refresh withdraws it at once. The default is 1m, and it is from 0s to a year.
	WithdrawAfter time.Duration `yaml:"withdraw_after"`
	// VersionField is a key, or keys joined by dots, whose number or time only grows. A lower one is
	// not served. Without it, versions are ordered by when their read began.
	VersionField string `yaml:"version_field"`
	// CacheControl is the Cache-Control of polls. By default a public document's follows from every,
	// and a private one's is "private, no-cache".
	CacheControl string `yaml:"cache_control"`
	// Secret makes the document private: it is the key of viewers' HS256 tokens. List two to rotate it.
	Secret config.Secrets `yaml:"secret"`
	// JWKSURL makes the document private: it has the public keys of viewers' tokens. It must be
	// https://, or on loopback. It is fetched every 5 minutes, and for a token with a new key id.
	JWKSURL config.URL `yaml:"jwks_url"`
	// Audience is what the aud claim of viewers' tokens must have. Without it, a token that has an aud
	// is not accepted under jwks_url.
	Audience string `yaml:"audience"`
	// IdleTimeout is how long a document of a pattern stays loaded without a viewer or a request. The
	// default is 1m, and it is from 1s to 24h.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// MaxMisses is how many first reads a second a pattern may spend on names that give no document.
	// The default is 200, and the limit 100000.
	MaxMisses int     `yaml:"max_misses"`
	BackEnd   BackEnd `yaml:",backend"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.MaxDocuments = 10_000
	c.MaxViewers = 50_000
	c.Heartbeat = 5 * time.Second
	c.ReconnectWithin = 10 * time.Second
}

// SetDefaults implements config.Defaulter.
func (d *DocumentConfig) SetDefaults() {
	d.Every = time.Second
	d.Timeout = 5 * time.Second
	d.MaxSize = 16 * config.MiB
	d.MaxOldSize = 256 * config.MiB
	d.WithdrawAfter = time.Minute
	d.IdleTimeout = time.Minute
	d.MaxMisses = 200
}

// Check validates the settings.
func (c *Config) Check(at config.Place) {
	config.Between(at.Key("max_documents"), c.MaxDocuments, 1, 1_000_000)
	config.Between(at.Key("max_viewers"), c.MaxViewers, 1, 10_000_000)
	config.Between(at.Key("heartbeat"), c.Heartbeat, 10*time.Millisecond, time.Hour)
	config.Between(at.Key("reconnect_within"), c.ReconnectWithin, 10*time.Millisecond, time.Hour)
	for i, token := range c.RefreshTokens {
		if token == "" {
			at.Key("refresh_tokens").Index(i).Failf("is empty")
		}
	}
	if len(c.Documents) == 0 {
		at.Key("documents").Failf(`must list at least one, such as {name: results, url: "file:///srv/results.json"}`)
	}
	names := map[string]bool{}
	for i := range c.Documents {
		c.Documents[i].check(at.Key("documents").Index(i), names)
	}
	c.checkOverlaps(at.Key("documents"))
}

func (d *DocumentConfig) check(at config.Place, names map[string]bool) {
	const year = 365 * 24 * time.Hour
	parameters := checkPattern(at.Key("name"), d.Name, names)
	config.Between(at.Key("every"), d.Every, 10*time.Millisecond, 24*time.Hour)
	config.Between(at.Key("timeout"), d.Timeout, 10*time.Millisecond, 10*time.Minute)
	config.Between(at.Key("max_size"), d.MaxSize, 2, 256*config.MiB)
	config.Between(at.Key("max_old_size"), d.MaxOldSize, config.KiB, config.TiB)
	config.Between(at.Key("max_age"), d.MaxAge, 0, year)
	config.Between(at.Key("withdraw_after"), d.WithdrawAfter, 0, year)
	config.Between(at.Key("idle_timeout"), d.IdleTimeout, time.Second, 24*time.Hour)
	config.Between(at.Key("max_misses"), d.MaxMisses, 1, 100_000)
	for _, key := range []string{"idle_timeout", "max_misses"} {
		if at.Key(key).IsSet() && !d.IsPattern() {
			at.Key(key).Failf(`is for a name with a parameter, such as "race-{id}"`)
		}
	}
	d.checkAccess(at)
	d.checkCacheControl(at.Key("cache_control"))
	if config.CheckBackEnd(at, &d.URL, &d.BackEnd) {
		d.BackEnd.Check(at, Scope{URL: d.URL, Parameters: parameters})
	}
}

func (d *DocumentConfig) checkAccess(at config.Place) {
	if at.Key("secret").IsSet() && (len(d.Secret) == 0 || slices.Contains(d.Secret, "")) {
		at.Key("secret").Failf("is empty; for a public document, leave the setting out")
	}
	if keys := at.Key("jwks_url"); keys.IsSet() {
		u, _ := d.JWKSURL.Parse()
		if err := post.CheckURL(d.JWKSURL); err != nil {
			keys.Failf("%v", err)
		} else if u.Scheme != "https" && !route.IsLoopback(u.Host) {
			keys.Failf("must start with https://, or anyone on the way could put in keys of their own")
		}
	}
	if d.Audience != "" && !d.isPrivate() {
		at.Key("audience").Failf("is for a private document, which needs a secret or a jwks_url")
	}
}

func (d *DocumentConfig) isPrivate() bool { return len(d.Secret) > 0 || d.JWKSURL != "" }

// IsPattern reports whether the name has parameters, and so stands for many documents.
func (d *DocumentConfig) IsPattern() bool { return strings.Contains(d.Name, "{") }
