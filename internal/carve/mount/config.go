// Package mount runs a team's own handlers: who may call them, and within which limits.
package mount

import (
	"time"

	"hotpath/internal/carve/cpu"
	"hotpath/internal/platform/config"
)

// Config is the `mounts` group of settings.
type Config struct {
	Tokens  []config.Secret `yaml:"tokens"`
	Public  bool            `yaml:"public"`
	MaxBody config.Size     `yaml:"max_body"`
	Timeout time.Duration   `yaml:"timeout"`
	Pool    PoolConfig      `yaml:"pool"`
}

// PoolConfig sizes the process's CPU pool.
type PoolConfig struct {
	// Slots is 0 for one on each core.
	Slots int `yaml:"slots"`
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
