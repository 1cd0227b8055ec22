// Package mount runs a team's own handlers: who may call them, and within which limits.
package mount

import (
	"time"

	"hotpath/internal/carve/cpu"
	"hotpath/internal/platform/config"
)

// Config is the `mounts` group of settings.
type Config struct {
	// Tokens are the bearer tokens of which a caller needs one, unless `listen` is on loopback.
	Tokens []config.Secret `yaml:"tokens"`
	// Public lets in callers without a token on any address. It is off by default.
	Public bool `yaml:"public"`
	// MaxBody is the largest request body, or whole stream. The default is 8MiB.
	MaxBody config.Size `yaml:"max_body"`
	// Timeout is a request's deadline. A caller can shorten it with X-Timeout-Ms. The default is 30s,
	// and the most 24h.
	Timeout time.Duration `yaml:"timeout"`
	// Pool sizes the CPU pool that handlers share.
	Pool PoolConfig `yaml:"pool"`
}

// PoolConfig sizes the process's CPU pool.
type PoolConfig struct {
	// Slots is how many chunks of work run at once, up to 1,024. The default, 0, is one for each core.
	Slots int `yaml:"slots"`
	// Queue is how many jobs may wait in each of the five lanes. The default is 256, and the most 10,000.
	Queue int `yaml:"queue"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.MaxBody = 8 * config.MiB
	c.Timeout = 30 * time.Second
	c.Pool.Queue = cpu.DefaultQueue
}

// Check validates the settings.
func (c *Config) Check(at config.Place) {
	for i, token := range c.Tokens {
		if token == "" {
			at.Key("tokens").Index(i).Failf("must not be empty")
		}
	}
	if c.Public && len(c.Tokens) > 0 {
		at.Key("public").Failf("lets in callers without a token; remove it or mounts.tokens")
	}
	config.Between(at.Key("max_body"), c.MaxBody, 1, config.TiB)
	config.Between(at.Key("timeout"), c.Timeout, time.Millisecond, 24*time.Hour)
	config.Between(at.Key("pool").Key("slots"), c.Pool.Slots, 0, 1024)
	config.Between(at.Key("pool").Key("queue"), c.Pool.Queue, 1, 10_000)
}
