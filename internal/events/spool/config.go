package spool

import (
	"time"

	"hotpath/internal/platform/config"
)

// Config is the `ingest.spool` group of settings.
type Config struct {
	// MaxSize stops intake with 503 while this much is undelivered. All of the spool's sizes are as stored, after compression.
	MaxSize config.Size `yaml:"max_size"`
	// MinFree stops intake while the volume has less, which leaves room for the archive to empty
	// the spool into.
	MinFree config.Size `yaml:"min_free"`
	// RetainAge is how long delivered events stay, for replay and the duplicate window.
	RetainAge time.Duration `yaml:"retain_age"`
	// RetainSize limits the delivered events that stay. They go sooner if undelivered ones need their room.
	RetainSize config.Size `yaml:"retain_size"`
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
