package fetch

import (
	"strings"
	"time"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/redisclient"
)

// Config is the fetch group of settings.
type Config struct {
	// Tokens are the bearer tokens that open every store with none of its own. List two to rotate one.
	Tokens []config.Secret `yaml:"tokens"`
	// Stores are the places to read from. At least one is required.
	Stores []StoreConfig `yaml:"stores"`
}

// StoreConfig is one store. Stores share no pool, memory or cache, so a sick one harms no other.
type StoreConfig struct {
	// Name is the store's name in routes and metrics. It is required.
	Name string `yaml:"name"`
	// URL is s3://bucket, s3://bucket/prefix or file:///folder. It is required.
	URL     config.URL       `yaml:"url"`
	BackEnd objstore.BackEnd `yaml:",backend"`
	// Tokens take the place of fetch.tokens for this store.
	Tokens []config.Secret `yaml:"tokens"`

	// Timeout is the deadline of a batch without timeout_ms, and the time in which the store must
	// begin to answer a GET. The default is 1200ms, and the limit is max_timeout.
	Timeout time.Duration `yaml:"timeout"`
	// MaxTimeout is the longest deadline that a batch may ask for. The default is 1m, and the limit 1h.
	MaxTimeout time.Duration `yaml:"max_timeout"`
	// Linger is how long a read goes on, to fill the cache, after its last caller has left. The
	// default is 2s, and the limit 1m.
	Linger time.Duration `yaml:"linger"`
	// Concurrency is how many requests go to the store at once, hedges included. As many objects
	// again may be streamed. The default is 512, and the limit 4096.
	Concurrency int `yaml:"concurrency"`
	// MaxQueue is how many reads may wait for their turn. The default is 50000, and the limit 10 million.
	MaxQueue int `yaml:"max_queue"`
	// MaxAttempts is how often a read that keeps failing is tried, hedges apart. The default is 4,
	// and the limit 10.
	MaxAttempts int `yaml:"max_attempts"`
	// HedgePercent is the share of reads that may get a second request for being slow, from 0,
	// which turns hedging off, to 100. The default is 8.
	HedgePercent float64 `yaml:"hedge_percent"`
	// MaxObjectSize is the largest object in a batch. A GET has no such limit. The default is 16MiB,
	// and the limit 1GiB.
	MaxObjectSize config.Size `yaml:"max_object_size"`
	// MaxReplySize is the most bytes of objects in one batch's reply, as stored, repeats included.
	// The default is a third of max_memory, and the limit is half of it.
	MaxReplySize config.Size `yaml:"max_reply_size"`
	// MaxMemory is the budget for requests, bodies being read, and objects that callers have yet to
	// receive. The default is 384MiB, and the least 1MiB.
	MaxMemory config.Size `yaml:"max_memory"`
	// ForbiddenIsMissing reports a 403 AccessDenied as missing, which is how S3 answers for an absent
	// key without s3:ListBucket. The default is false.
	ForbiddenIsMissing bool `yaml:"forbidden_is_missing"`
	// Cache is the store's cache, which each node has in its own memory.
	Cache CacheConfig `yaml:"cache"`
	// Redis is the redis:// or rediss:// URL of the server that has the channel.
	Redis config.URL `yaml:"redis"`
	// Channel carries purges to every node, one key to a message. It is the name of a Redis channel.
	// Without one, a purge reaches only the node that is asked.
	Channel string `yaml:"channel"`
}

// CacheConfig is a store's cache.
type CacheConfig struct {
	// MaxSize is the size of the cache. The default is 128MiB, and 0 turns it off.
	MaxSize config.Size `yaml:"max_size"`
	// TTL is how long a copy is served unchecked, unless the object's own Cache-Control allows less.
	// The default is 30s, and the limit a year. With 0s every request is revalidated.
	TTL time.Duration `yaml:"ttl"`
	// MissingTTL is how long a missing key is remembered. The default is 2s, and the limit a year.
	MissingTTL time.Duration `yaml:"missing_ttl"`
	// StaleFor is how long after its TTL a copy may stand in for a store that is slow or down. The
	// default is 0s, and the limit a year.
	StaleFor time.Duration `yaml:"stale_for"`
	// StaleWhileRevalidate is how long after its TTL a copy is served at once, while it is read again
	// in the background. The default is 0s, and the limit a year.
	StaleWhileRevalidate time.Duration `yaml:"stale_while_revalidate"`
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
	c.Cache.check(at.Key("cache"))
	switch {
	case c.Redis != "" && c.Channel != "":
		redisclient.CheckURL(at.Key("redis"), c.Redis)
	case c.Channel != "":
		at.Key("redis").Failf("is required with a channel: the server's URL, such as redis://127.0.0.1:6379")
	case c.Redis != "":
		at.Key("channel").Failf("is required with redis: the name of the channel that carries purges")
	}
}

func (c *CacheConfig) check(at config.Place) {
	const year = 365 * 24 * time.Hour
	config.Between(at.Key("max_size"), c.MaxSize, 0, config.TiB)
	config.Between(at.Key("ttl"), c.TTL, 0, year)
	config.Between(at.Key("missing_ttl"), c.MissingTTL, 0, year)
	checkGrace := func(at config.Place, grace time.Duration) {
		config.Between(at, grace, 0, year)
		if grace > 0 && c.MaxSize == 0 {
			at.Failf("needs a cache, but max_size is 0")
		}
	}
	checkGrace(at.Key("stale_for"), c.StaleFor)
	checkGrace(at.Key("stale_while_revalidate"), c.StaleWhileRevalidate)
}

func checkTokens(at config.Place, tokens []config.Secret) {
	for i, token := range tokens {
		if text := string(token); text == "" || text != strings.TrimSpace(text) {
			at.Index(i).Failf("must not be empty, nor start or end with a space or a line break")
		}
	}
}
