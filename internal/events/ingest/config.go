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
	// Sources are the apps and services that send events. With none, a loopback listener takes any write key as the
	// source `default`. Any other listener then answers 503, as does a loopback one to a request with a proxy's
	// header, such as X-Forwarded-For.
	Sources []Source `yaml:"sources"`
	// Ack is what a 200 waits for: `disk`, or `sinks` for every required sink as well. Choose `sinks` on a host that
	// loses its disk.
	Ack string `yaml:"ack" reload:"restart"`
	// AckTimeout limits how long a request waits for the sinks under `ack: sinks`, from 10ms to 5m.
	AckTimeout time.Duration `yaml:"ack_timeout"`
	// ClockTolerance is how far a client's clock may be off before its events' `timestamp` is corrected.
	ClockTolerance time.Duration `yaml:"clock_tolerance"`
	// DuplicateWindow is how many of the node's latest events are remembered, so that a repeat of one is dropped. Each
	// takes 32 bytes of memory. 0 keeps duplicates.
	DuplicateWindow int `yaml:"duplicate_window" reload:"restart"`
	// MaxInFlight limits the memory that all requests hold for their bodies, events and long replies. It is at least
	// 48MiB. Alone, a source can fill about half of it with uploads over 2 MiB, two thirds with smaller ones, and four
	// fifths with those up to 64 KiB.
	MaxInFlight config.Size `yaml:"max_in_flight"`
	// MaxRejected limits the size of the rejected events in `data_dir/rejected`. 0 keeps none.
	MaxRejected config.Size `yaml:"max_rejected"`
	// BrowserSDK is the folder or tarball of the npm package `@segment/analytics-next`, which is served to Segment's
	// snippet. The default is `$HOTPATH_BROWSER_SDK`. Without either, the snippet gets a 404. A reload reads the files
	// again, and browsers keep the main script for two minutes.
	BrowserSDK string `yaml:"browser_sdk"`
	// PublicURL is where browser and mobile SDKs are told to send events, such as `https://example.com/t`. By default
	// it is worked out from each request.
	PublicURL browsersdk.PublicURL `yaml:"public_url"`
	// Privacy hides values in every event, before it is stored.
	Privacy privacy.Config `yaml:"privacy"`
	// PlaceholderIDs are ids that name nobody, in upper or lower case. They link no events to a person, are not
	// hashed, and cannot be erased. An id of only zeros and dashes is always one.
	PlaceholderIDs people.Placeholders `yaml:"placeholder_ids"`
	// Steps change every event before it is stored, after the steps of its source. A list has up to 500.
	Steps steps.List `yaml:"steps"`
	// RateLimitPerAddress limits the events a second that one address may send to this node, over all sources. 0 is no
	// limit. An IPv6 sender counts as its /64. The node remembers 100,000 senders, and forgets the quietest first.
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
