package ingest

import (
	"time"

	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/events/people"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/config"
)

// What a 200 waits for.
const (
	AckDisk  = "disk"
	AckSinks = "sinks"
)

// Config has the settings for taking events in.
type Config struct {
	Sources         []Source             `yaml:"sources"`
	Ack             string               `yaml:"ack" reload:"restart"`
	AckTimeout      time.Duration        `yaml:"ack_timeout"`
	ClockTolerance  time.Duration        `yaml:"clock_tolerance"`
	DuplicateWindow int                  `yaml:"duplicate_window" reload:"restart"`
	MaxInFlight     config.Size          `yaml:"max_in_flight"`
	MaxRejected     config.Size          `yaml:"max_rejected"`
	BrowserSDK      string               `yaml:"browser_sdk"`
	PublicURL       browsersdk.PublicURL `yaml:"public_url"`
	Privacy         privacy.Config       `yaml:"privacy"`
	// PlaceholderIDs name nobody, so they link nothing.
	PlaceholderIDs people.Placeholders `yaml:"placeholder_ids"`
	Steps          steps.List          `yaml:"steps"`
	// RateLimitPerAddress is in events a second, and 0 for none.
	RateLimitPerAddress float64 `yaml:"rate_limit_per_address"`

	// InputSources has the `source` of each input, and is set before Check.
	InputSources []string
	// Consent is by source, and comes from the sinks' settings.
	Consent     map[string]browsersdk.Consent
	rules       *privacy.Rules
	sourceRules map[string]*privacy.Rules

	// BrowserSDKFiles lets a reload notice another version under the same name.
	BrowserSDKFiles config.Fingerprint `diff:"browser_sdk (its files)"`
	browserSDK      *browsersdk.Package
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	*c = Config{
		Ack: AckDisk, AckTimeout: 5 * time.Second, ClockTolerance: time.Minute,
		DuplicateWindow: 1_000_000, MaxInFlight: 64 * config.MiB, MaxRejected: 64 * config.MiB,
		PlaceholderIDs: people.DefaultPlaceholders(),
	}
}

// Check validates the settings.
func (c *Config) Check(at config.Place) {
	c.PlaceholderIDs.Check(at.Key("placeholder_ids"))
	c.Privacy.Placeholders = c.PlaceholderIDs
	c.Privacy.Check(at.Key("privacy"), &c.Privacy)
	c.checkSources(at.Key("sources"))
	c.compileRules(at)
	c.checkSteps(at)
	c.checkPlans(at.Key("sources"))
	checkRate(at.Key("rate_limit_per_address"), c.RateLimitPerAddress)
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
