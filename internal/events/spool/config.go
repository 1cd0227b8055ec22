package spool

import (
	"time"

	"hotpath/internal/platform/config"
)

// Config is the `ingest.spool` group of settings.
type Config struct {
	// MaxSize stops intake when this much is undelivered.
	MaxSize config.Size `yaml:"max_size"`
	// MinFree stops intake while the volume has less, which leaves room for the archive to empty
	// the spool into.
	MinFree config.Size `yaml:"min_free"`
	// Delivered records stay, for replay and the duplicate window, up to RetainAge and RetainSize.
	RetainAge  time.Duration `yaml:"retain_age"`
	RetainSize config.Size   `yaml:"retain_size"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	*c = Config{MaxSize: 10 * config.GiB, MinFree: 128 * config.MiB, RetainAge: 72 * time.Hour, RetainSize: 2 * config.GiB}
}

// Check validates the settings.
func (c *Config) Check(at config.Place) {
	config.Between(at.Key("max_size"), c.MaxSize, 64*config.KiB, 100*config.TiB)
	config.Between(at.Key("min_free"), c.MinFree, 0, 1000*config.TiB)
	config.Between(at.Key("retain_age"), c.RetainAge, 0, 10*365*24*time.Hour)
	config.Between(at.Key("retain_size"), c.RetainSize, 0, 100*config.TiB)
}

// Segments go whole, so they are kept small and young beside the limits.
func (c *Config) segmentSize() uint64       { return uint64(min(64*config.MiB, c.MaxSize/8)) }
func (c *Config) segmentAge() time.Duration { return max(time.Minute, c.RetainAge/4) }
