package app

import (
	"context"
	"slices"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/input"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/platform/config"
)

// checkInputs holds the inputs against the sinks. Both have been checked.
func (c *Config) checkInputs(at config.Place) {
	in := c.Ingest
	if in.HasInputs() && !slices.ContainsFunc(in.Sinks, func(s deliver.Config) bool { return s.Required && !s.Filter.Blocked }) {
		at.Failf("commit an offset once the required sinks have its event, but every sink has required: false")
	}
	for i := range in.Inputs {
		for _, written := range c.writtenTopics() {
			if in.Inputs[i].Topic().Is(written.Topic) {
				at.Index(i).Key("url").Failf("is the topic that the sink %s writes, so this node would read its own events; edges write it, and loaders read it", written.Sink)
			}
		}
	}
}

func (c *Config) writtenTopics() (topics []input.Written) {
	for _, s := range c.Ingest.Sinks {
		if settings, ok := s.BackEnd.(*kafka.Config); ok {
			topic, _ := kafka.ParseTopic(s.URL) // The sink's own check reports a mistake.
			topics = append(topics, input.Written{Sink: s.Name, Topic: topic, Access: settings.Access})
		}
	}
	return topics
}

func inputProbes(c *Config) (probes []Probe) {
	for _, settings := range c.Ingest.Inputs {
		try := func(ctx context.Context) error { return settings.Try(ctx, c.writtenTopics()) }
		probes = append(probes, Probe{Kind: "input", Name: settings.Name, URL: settings.URL, try: try})
	}
	return probes
}
