package archive

import (
	"time"

	"hotpath/internal/platform/config"
)

// Config says how files are written, and when one is finished. Zero values are filled in by check.
type Config struct {
	// Format is `jsonl`, for gzipped JSON Lines, or `parquet`. The default is `jsonl`.
	Format string `yaml:"format"`
	// RollSize ends a file once its events come to this size before compression. The default is 64MiB, and it is from
	// 1KiB to 1GiB. A file is held compressed in memory, and ends early once it takes 3/8 of this, or 24 MiB if that
	// is more.
	RollSize config.Size `yaml:"roll_size"`
	// RollAge ends a file once its first event has waited this long, which is 1h at most. The default is 8s for a
	// folder, 1m for S3, and 5m for Parquet in either.
	RollAge time.Duration `yaml:"roll_age"`
}

const defaultRollSize = 64 * config.MiB

// The default RollAge. A folder's makes a file appear within ten seconds, and a bucket charges by the
// object. A Parquet file has a footer of some kilobytes, which every query reads.
const (
	folderRollAge  = 8 * time.Second
	bucketRollAge  = time.Minute
	parquetRollAge = 5 * time.Minute
)

// maxHeld is the memory at which a file ends before its RollSize. Ordinary events shrink far more
// than this asks, so it takes ones that were made not to.
func (c *Config) maxHeld() int { return int(max(c.RollSize, defaultRollSize) / 8 * 3) }

// FileFormat is the format of new files.
func (c *Config) FileFormat() Format { return formatNamed(c.Format) }

// BatchFormat is kept with a batch that may be repeated after a crash. In another format the repeat
// would have another name, and be stored twice. It is "" for JSON Lines, which older cursors stand for.
func (c *Config) BatchFormat() string {
	if c.FileFormat() == JSONLines {
		return ""
	}
	return c.Format
}

// check validates the settings and fills in those that are not set.
func (c *Config) check(at config.Place, defaultRollAge time.Duration) {
	if !at.Key("format").IsSet() {
		c.Format = JSONLines.Name()
	}
	if c.FileFormat() == Parquet {
		defaultRollAge = parquetRollAge
	}
	if !at.Key("roll_size").IsSet() {
		c.RollSize = defaultRollSize
	}
	if !at.Key("roll_age").IsSet() {
		c.RollAge = defaultRollAge
	}
	config.OneOf(at.Key("format"), c.Format, JSONLines.Name(), Parquet.Name())
	config.Between(at.Key("roll_size"), c.RollSize, config.KiB, config.GiB)
	config.Between(at.Key("roll_age"), c.RollAge, time.Millisecond, time.Hour)
}
