package live

import (
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/config"
)

// Config is the `live` group of settings.
type Config struct {
	Documents []DocumentConfig `yaml:"documents"`
	// RefreshTokens open POST /v1/live/{name}/refresh.
	RefreshTokens []config.Secret `yaml:"refresh_tokens"`
	// MaxDocuments is how many documents of patterns are loaded at once.
	MaxDocuments int           `yaml:"max_documents"`
	MaxViewers   int           `yaml:"max_viewers"`
	Heartbeat    time.Duration `yaml:"heartbeat"`
	// ReconnectWithin is the span over which the returns of viewers are scattered.
	ReconnectWithin time.Duration `yaml:"reconnect_within"`
}

// DocumentConfig is one document, or a pattern of them, and its source.
type DocumentConfig struct {
	Name         string        `yaml:"name"`
	URL          config.URL    `yaml:"url"`
	Every        time.Duration `yaml:"every"`
	Timeout      time.Duration `yaml:"timeout"`
	MaxSize      config.Size   `yaml:"max_size"`
	MaxOldSize   config.Size   `yaml:"max_old_size"`
	VersionField string        `yaml:"version_field"`
	CacheControl string        `yaml:"cache_control"`
	// Secret signs the tokens of viewers. Without one the document is public.
	Secret config.Secret `yaml:"secret"`
	// IdleTimeout is how long a document of a pattern stays loaded while nobody asks for it.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// MaxMisses is how many reads a second a pattern may spend on names that give no document.
	MaxMisses int     `yaml:"max_misses"`
	BackEnd   BackEnd `yaml:",backend"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.MaxDocuments = 10_000
	c.MaxViewers = 50_000
	c.Heartbeat = 15 * time.Second // Well within the 55 or 60 s after which proxies drop a silent reply.
	c.ReconnectWithin = 10 * time.Second
}

// SetDefaults implements config.Defaulter.
func (d *DocumentConfig) SetDefaults() {
	d.Every = time.Second
	d.Timeout = 5 * time.Second
	d.MaxSize = 16 * config.MiB
	d.MaxOldSize = 256 * config.MiB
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
}

func (d *DocumentConfig) check(at config.Place, names map[string]bool) {
	parameters := checkPattern(at.Key("name"), d.Name, names)
	config.Between(at.Key("every"), d.Every, 10*time.Millisecond, 24*time.Hour)
	config.Between(at.Key("timeout"), d.Timeout, 10*time.Millisecond, 10*time.Minute)
	config.Between(at.Key("max_size"), d.MaxSize, 2, 256*config.MiB)
	config.Between(at.Key("max_old_size"), d.MaxOldSize, config.KiB, config.TiB)
	config.Between(at.Key("idle_timeout"), d.IdleTimeout, time.Second, 24*time.Hour)
	config.Between(at.Key("max_misses"), d.MaxMisses, 1, 100_000)
	for _, key := range []string{"idle_timeout", "max_misses"} {
		if at.Key(key).IsSet() && !d.IsPattern() {
			at.Key(key).Failf(`is for a name with a parameter, such as "race-{id}"`)
		}
	}
	if at.Key("secret").IsSet() && d.Secret == "" {
		at.Key("secret").Failf("is empty; for a public document, leave the setting out")
	}
	d.checkCacheControl(at.Key("cache_control"))
	if config.CheckBackEnd(at, &d.URL, &d.BackEnd) {
		d.BackEnd.Check(at, Scope{URL: d.URL, Parameters: parameters})
	}
}

var (
	forOneViewer = regexp.MustCompile(`(?i)(^|,)\s*(private|no-store)\s*(,|$)`)
	forEveryone  = regexp.MustCompile(`(?i)\b(public|s-maxage)\b`)
)

func (d *DocumentConfig) checkCacheControl(at config.Place) {
	if !httpguts.ValidHeaderFieldValue(d.CacheControl) {
		at.Failf("%q must fit on one header line, such as \"public, max-age=5\"", d.CacheControl)
	}
	if d.Secret == "" || d.CacheControl == "" {
		return
	}
	if !forOneViewer.MatchString(d.CacheControl) || forEveryone.MatchString(d.CacheControl) {
		at.Failf("%q would let a shared cache give a private document to anyone; it must say private or no-store", d.CacheControl)
	}
}

// IsPattern reports whether the name has parameters, and so stands for many documents.
func (d *DocumentConfig) IsPattern() bool { return strings.Contains(d.Name, "{") }
