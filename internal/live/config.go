package live

import (
	"time"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
)

// Config is the `live` group of settings.
type Config struct {
	Documents  []DocumentConfig `yaml:"documents"`
	MaxViewers int              `yaml:"max_viewers"`
	Heartbeat  time.Duration    `yaml:"heartbeat"`
	// ReconnectWithin is the span over which the returns of viewers are scattered.
	ReconnectWithin time.Duration `yaml:"reconnect_within"`
}

// DocumentConfig is one document and its source.
type DocumentConfig struct {
	Name         string        `yaml:"name"`
	URL          config.URL    `yaml:"url"`
	Every        time.Duration `yaml:"every"`
	Timeout      time.Duration `yaml:"timeout"`
	MaxSize      config.Size   `yaml:"max_size"`
	MaxOldSize   config.Size   `yaml:"max_old_size"`
	VersionField string        `yaml:"version_field"`
	CacheControl string        `yaml:"cache_control"`

	// Each group below is for one kind of source, whose package checks it.

	AWS awsclient.Config `yaml:",inline"`

	Headers map[string]config.Secret `yaml:"headers"`

	Key        string `yaml:"key"`
	JSONValues bool   `yaml:"json_values"`

	Database   string `yaml:"database"`
	Collection string `yaml:"collection"`
	FindOne    string `yaml:"find_one"`
	Find       string `yaml:"find"`
	Projection string `yaml:"projection"`
	Sort       string `yaml:"sort"`
	Limit      int    `yaml:"limit"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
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
}

// Check validates all but the sources.
func (c *Config) Check(at config.Place) {
	config.Between(at.Key("max_viewers"), c.MaxViewers, 1, 10_000_000)
	config.Between(at.Key("heartbeat"), c.Heartbeat, 10*time.Millisecond, time.Hour)
	config.Between(at.Key("reconnect_within"), c.ReconnectWithin, 10*time.Millisecond, time.Hour)
	if len(c.Documents) == 0 {
		at.Key("documents").Failf(`must list at least one, such as {name: results, url: "file:///srv/results.json"}`)
	}
	names := map[string]bool{}
	for i, d := range c.Documents {
		at := at.Key("documents").Index(i)
		at.Key("name").CheckName(d.Name, names)
		config.Between(at.Key("every"), d.Every, 10*time.Millisecond, 24*time.Hour)
		config.Between(at.Key("timeout"), d.Timeout, 10*time.Millisecond, 10*time.Minute)
		config.Between(at.Key("max_size"), d.MaxSize, 2, 256*config.MiB)
		config.Between(at.Key("max_old_size"), d.MaxOldSize, config.KiB, config.TiB)
		if !httpguts.ValidHeaderFieldValue(d.CacheControl) {
			at.Key("cache_control").Failf("%q must fit on one header line, such as \"public, max-age=5\"", d.CacheControl)
		}
	}
}
