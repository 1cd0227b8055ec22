package ingest

import (
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/platform/config"
)

// What a 200 waits for.
const (
	AckDisk  = "disk"
	AckSinks = "sinks"
)

// DefaultSource takes every event while no sources are configured.
const DefaultSource = "default"

// Config has the settings for taking events in.
type Config struct {
	Sources         []Source      `yaml:"sources"`
	Ack             string        `yaml:"ack" reload:"restart"`
	AckTimeout      time.Duration `yaml:"ack_timeout"`
	ClockTolerance  time.Duration `yaml:"clock_tolerance"`
	DuplicateWindow int           `yaml:"duplicate_window" reload:"restart"`
	MaxInFlight     config.Size   `yaml:"max_in_flight"`
	MaxRejected     config.Size   `yaml:"max_rejected"`
	BrowserSDK      string        `yaml:"browser_sdk"`

	// BrowserSDKFiles lets a reload notice another version under the same name.
	BrowserSDKFiles config.Fingerprint `diff:"browser_sdk (its files)"`
	browserSDK      *browsersdk.Package
}

// A Source is a name for one write key. Several keys may have the same name.
type Source struct {
	Name     string        `yaml:"name"`
	WriteKey config.Secret `yaml:"write_key"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	*c = Config{
		Ack: AckDisk, AckTimeout: 5 * time.Second, ClockTolerance: time.Minute,
		DuplicateWindow: 1_000_000, MaxInFlight: 64 * config.MiB, MaxRejected: 64 * config.MiB,
	}
}

// Check validates the settings.
func (c *Config) Check(at config.Place) {
	for i, source := range c.Sources {
		at := at.Key("sources").Index(i)
		at.Key("name").CheckName(source.Name, nil)
		same := slices.IndexFunc(c.Sources[:i], func(s Source) bool { return s.WriteKey == source.WriteKey })
		switch key := string(source.WriteKey); {
		case key == "":
			at.Key("write_key").Failf("is required")
		case strings.Contains(key, ":") || strings.TrimSpace(key) != key:
			at.Key("write_key").Failf("is sent as a Basic user name, so it can have no colon and no space at either end")
		case same >= 0:
			at.Key("write_key").Failf("is also the key of the source %s", c.Sources[same].Name)
		}
	}
	config.OneOf(at.Key("ack"), c.Ack, AckDisk, AckSinks)
	config.Between(at.Key("ack_timeout"), c.AckTimeout, 10*time.Millisecond, 5*time.Minute)
	config.Between(at.Key("clock_tolerance"), c.ClockTolerance, 0, 200*365*24*time.Hour)
	config.Between(at.Key("duplicate_window"), c.DuplicateWindow, 0, 1_000_000_000)
	// The least is what one request of the largest size takes.
	config.Between(at.Key("max_in_flight"), c.MaxInFlight, 48*config.MiB, config.TiB)
	config.Between(at.Key("max_rejected"), c.MaxRejected, 0, config.TiB)
	c.loadBrowserSDK(at.Key("browser_sdk"))
}

func (c *Config) loadBrowserSDK(at config.Place) {
	if c.BrowserSDK == "" {
		return
	}
	c.BrowserSDK = at.Path(c.BrowserSDK)
	sdk, err := browsersdk.Load(c.BrowserSDK)
	if err != nil {
		at.Failf("%v; name the folder of the npm package @segment/analytics-next, or the file that `npm pack` makes of it", err)
		return
	}
	c.browserSDK, c.BrowserSDKFiles = sdk, config.FingerprintOf(sdk.Contents()...)
}

// SourceNames lists the names that events can have as sourceName.
func (c *Config) SourceNames() (names []string) {
	for _, source := range c.Sources {
		if !slices.Contains(names, source.Name) {
			names = append(names, source.Name)
		}
	}
	if names == nil {
		return []string{DefaultSource}
	}
	return names
}
