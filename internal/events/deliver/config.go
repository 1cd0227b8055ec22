package deliver

import (
	"context"
	"fmt"
	"log/slog"

	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/config"
)

// Config has the settings that every sink has.
type Config struct {
	Name string     `yaml:"name"`
	URL  config.URL `yaml:"url"`
	// Integration is another name by which an event's `integrations` may know the sink.
	Integration string `yaml:"integration"`
	// Required makes `ack: sinks` wait for this sink.
	Required bool `yaml:"required"`
	// MaxBacklog, if set, is how much of the spool an optional sink may hold before it gives up events.
	MaxBacklog config.Size    `yaml:"max_backlog"`
	Filter     filter.Config  `yaml:"filter"`
	BackEnd    sink.BackEnd   `yaml:",backend"`
	Privacy    privacy.Config `yaml:"privacy"`
	Steps      steps.List     `yaml:"steps"`

	// Declared comes from the sources' plans, and is set before Check.
	Declared map[string][]sink.Declared
	// HashedBefore stands for the rules of ingest that the sink's own depend on.
	HashedBefore config.Fingerprint `diff:"privacy (with ingest's)"`
	rules        *privacy.Rules
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() { c.Required = true }

// Check validates the settings. scope has what all sinks share.
func (c *Config) Check(at config.Place, names map[string]bool, scope sink.Scope) {
	at.Key("name").CheckName(c.Name, names)
	c.Filter.Check(at.Key("filter"), scope.CheckSource)
	c.Steps.Check(at.Key("steps"), "sink "+c.Name, step.Scope{AtSink: true})
	if maxBacklog := at.Key("max_backlog"); maxBacklog.IsSet() {
		config.Between(maxBacklog, c.MaxBacklog, config.KiB, 100*config.TiB)
		if c.Required {
			maxBacklog.Failf("gives up events, so it is only for a sink with required: false")
		}
	}
	if config.CheckBackEnd(at, &c.URL, &c.BackEnd) {
		scope.URL, scope.Chosen, scope.Declared = c.URL, scope.Sources, c.Declared
		if len(c.Filter.Sources) > 0 {
			scope.Chosen = c.Filter.Sources
		}
		c.BackEnd.Check(at, scope)
	}
}

// Warning says how an optional sink can still stop intake, or is "". spoolSize is the spool's max_size.
func (c *Config) Warning(spoolSize config.Size) string {
	switch {
	case c.Required:
		return ""
	case c.MaxBacklog == 0:
		return fmt.Sprintf("the sink %s is optional but has no max_backlog, so while it is down it fills the spool and then stops intake", c.Name)
	case c.MaxBacklog >= spoolSize:
		return fmt.Sprintf("the max_backlog of the sink %s is not below ingest.spool.max_size (%v), so intake stops before it gives up anything", c.Name, spoolSize)
	}
	return ""
}

// Open makes the sink for a command, which runs no [Service] and has no metrics.
func (c *Config) Open(ctx context.Context, id string, log *slog.Logger) (sink.Sink, error) {
	return c.BackEnd.Open(ctx, sink.OpenOptions{Name: c.Name, URL: c.URL, ID: id, Backfill: true, Log: log, Counter: sink.Unregistered})
}

// Try says why delivery would fail, as far as that shows without sending an event.
func (c *Config) Try(ctx context.Context, log *slog.Logger) error {
	opened, err := c.Open(ctx, "check", log)
	if err != nil {
		return err
	}
	defer opened.Close()
	return opened.Check(ctx)
}

func (c *Config) listed() ledger.Settings {
	return ledger.Settings{Name: c.Name, Required: c.Required, Filter: c.Filter}
}
