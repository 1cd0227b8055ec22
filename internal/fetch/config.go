package fetch

import (
	"strings"
	"time"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
)

// Config is the fetch group of settings.
type Config struct {
	// Tokens open every store that has none of its own.
	Tokens []config.Secret `yaml:"tokens"`
	Stores []StoreConfig   `yaml:"stores"`
}

// StoreConfig is one store. Stores share no pool, memory or cache, so a sick one harms no other.
type StoreConfig struct {
	Name    string           `yaml:"name"`
	URL     config.URL       `yaml:"url"`
	BackEnd objstore.BackEnd `yaml:",backend"`
	Tokens  []config.Secret  `yaml:"tokens"`

	Timeout            time.Duration `yaml:"timeout"`
	MaxTimeout         time.Duration `yaml:"max_timeout"`
	Linger             time.Duration `yaml:"linger"`
	Concurrency        int           `yaml:"concurrency"`
	MaxQueue           int           `yaml:"max_queue"`
	MaxAttempts        int           `yaml:"max_attempts"`
	HedgePercent       float64       `yaml:"hedge_percent"`
	MaxObjectSize      config.Size   `yaml:"max_object_size"`
	MaxReplySize       config.Size   `yaml:"max_reply_size"`
	MaxMemory          config.Size   `yaml:"max_memory"`
	ForbiddenIsMissing bool          `yaml:"forbidden_is_missing"`
	Cache              CacheConfig   `yaml:"cache"`
}

// CacheConfig is a store's cache.
type CacheConfig struct {
	MaxSize    config.Size   `yaml:"max_size"`
	TTL        time.Duration `yaml:"ttl"`
	MissingTTL time.Duration `yaml:"missing_ttl"`
	// StaleFor is how long after its TTL a copy may stand in for a store that is slow or down.
	StaleFor time.Duration `yaml:"stale_for"`
}

// SetDefaults implements config.Defaulter.
func (c *StoreConfig) SetDefaults() {
	c.Timeout = 1200 * time.Millisecond
	c.MaxTimeout = time.Minute
	c.Linger = 2 * time.Second
	c.Concurrency = 512
	c.MaxQueue = 5 * MaxKeys
	c.MaxAttempts = 4
	c.HedgePercent = 8
	c.MaxObjectSize = 16 * config.MiB
	c.MaxReplySize = 128 * config.MiB
	c.MaxMemory = 384 * config.MiB
	c.Cache = CacheConfig{MaxSize: 128 * config.MiB, TTL: 30 * time.Second, MissingTTL: 2 * time.Second}
}

// Check validates the settings.
func (c *Config) Check(at config.Place) {
	checkTokens(at.Key("tokens"), c.Tokens)
	if len(c.Stores) == 0 {
		at.Key("stores").Failf("must list at least one store, such as {name: articles, url: \"s3://bucket/prefix\"}")
	}
	names := map[string]bool{}
	for i := range c.Stores {
		store, place := &c.Stores[i], at.Key("stores").Index(i)
		place.Key("name").CheckName(store.Name, names)
		if len(c.tokensOf(store)) == 0 {
			at.Key("tokens").Failf("is required, since store %q has no tokens of its own", store.Name)
		}
		store.check(place)
	}
}

func (c *Config) tokensOf(store *StoreConfig) []config.Secret {
	if len(store.Tokens) > 0 {
		return store.Tokens
	}
	return c.Tokens
}

func (c *StoreConfig) check(at config.Place) {
	const year = 365 * 24 * time.Hour
	checkTokens(at.Key("tokens"), c.Tokens)
	if config.CheckBackEnd(at, &c.URL, &c.BackEnd) {
		c.BackEnd.Check(at, c.URL)
	}
	config.Between(at.Key("max_timeout"), c.MaxTimeout, time.Millisecond, time.Hour)
	if !at.Key("timeout").IsSet() {
		c.Timeout = min(c.Timeout, c.MaxTimeout)
	}
	config.Between(at.Key("timeout"), c.Timeout, time.Millisecond, c.MaxTimeout)
	config.Between(at.Key("linger"), c.Linger, 0, time.Minute)
	config.Between(at.Key("concurrency"), c.Concurrency, 1, awsclient.MaxConnections)
	config.Between(at.Key("max_queue"), c.MaxQueue, 0, 10_000_000)
	config.Between(at.Key("max_attempts"), c.MaxAttempts, 1, 10)
	config.Between(at.Key("hedge_percent"), c.HedgePercent, 0, 100)
	config.Between(at.Key("max_object_size"), c.MaxObjectSize, 1, config.GiB)
	config.Between(at.Key("max_memory"), c.MaxMemory, config.MiB, config.TiB)
	if !at.Key("max_reply_size").IsSet() {
		c.MaxReplySize = c.MaxMemory / 3
	}
	if c.MaxReplySize < 1 || c.MaxReplySize > c.MaxMemory/2 {
		at.Key("max_reply_size").Failf("%v must be from 1 B to half of max_memory, which is %v", c.MaxReplySize, c.MaxMemory)
	}
	cache := at.Key("cache")
	config.Between(cache.Key("max_size"), c.Cache.MaxSize, 0, config.TiB)
	config.Between(cache.Key("ttl"), c.Cache.TTL, 0, year)
	config.Between(cache.Key("missing_ttl"), c.Cache.MissingTTL, 0, year)
	config.Between(cache.Key("stale_for"), c.Cache.StaleFor, 0, year)
	if c.Cache.StaleFor > 0 && c.Cache.MaxSize == 0 {
		cache.Key("stale_for").Failf("needs a cache, but max_size is 0")
	}
}

func checkTokens(at config.Place, tokens []config.Secret) {
	for i, token := range tokens {
		if text := string(token); text == "" || text != strings.TrimSpace(text) {
			at.Index(i).Failf("must not be empty, nor start or end with a space or a line break")
		}
	}
}
