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
	// Name identifies the sink in commands, metrics and files. Its place in the spool is kept under this name, so
	// renaming a sink removes it and adds another.
	Name string `yaml:"name"`
	// URL says where events go, and its scheme picks the kind of sink. The schemes are file, s3, postgres or
	// postgresql, bigquery, clickhouse or clickhouses, iceberg or iceberg+http, kafka, kinesis, actions, and http or
	// https for a webhook. Each kind has further settings of its own.
	URL config.URL `yaml:"url"`
	// Integration is another name by which an event's `integrations` may know the sink.
	Integration string `yaml:"integration"`
	// Required makes a request wait for this sink under `ack: sinks`. An optional sink's events still fill the spool
	// while it is down, unless it has a `max_backlog`.
	Required bool `yaml:"required"`
	// MaxBacklog lets a sink with `required: false` give up its oldest events once its backlog is over this size, down
	// to nine tenths of it. The size is of the spool on disk, which is compressed, and is from 1KiB to 100TiB. The
	// backlog can pass it by what arrives in one `timeout`. It does not apply to a replay. Without it, nothing is
	// given up.
	MaxBacklog config.Size `yaml:"max_backlog"`
	// Filter chooses the events that the sink gets. Without it, the sink gets them all.
	Filter  filter.Config `yaml:"filter"`
	BackEnd sink.BackEnd  `yaml:",backend"`
	// Privacy has rules that apply to this sink's events alone, after those of `ingest.privacy`.
	Privacy privacy.Config `yaml:"privacy"`
	// Steps change or discard events for this sink alone.
	Steps steps.List `yaml:"steps"`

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
