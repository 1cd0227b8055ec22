package input

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/platform/config"
)

// Config has the settings of one input.
type Config struct {
	// Name is how status, metrics and logs know the input.
	Name string `yaml:"name"`
	// URL is like kafka://b1:9092,b2:9092/events.
	URL config.URL `yaml:"url"`
	// Group is the consumer group, whose members share the topic's partitions. The default is hotpath.
	Group string `yaml:"group"`
	// Source is the sourceName of events that Hotpath did not write. The default is the input's name.
	Source string `yaml:"source"`
	// SessionTimeout is how long the partitions of a loader that has died wait for another. The default is 10s,
	// and most brokers allow no less than 6s.
	SessionTimeout time.Duration `yaml:"session_timeout"`
	// MaxPending pauses the input while this many events wait in the spool for a required sink. It bounds what
	// is read again after a crash, so keep it below duplicate_window. The default is 500000.
	MaxPending   int `yaml:"max_pending"`
	kafka.Access `yaml:",inline"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.Group, c.SessionTimeout, c.MaxPending = "hotpath", 10*time.Second, 500_000
}

// Topic is for settings that have been checked.
func (c *Config) Topic() kafka.Topic {
	topic, _ := kafka.ParseTopic(c.URL)
	return topic
}

// Check validates the list of inputs, and returns the source of each.
func Check(at config.Place, inputs []Config) (sources []string) {
	names := map[string]bool{}
	for i := range inputs {
		c, at := &inputs[i], at.Index(i)
		at.Key("name").CheckName(c.Name, names)
		c.Source = cmp.Or(c.Source, c.Name)
		if at.Key("source").IsSet() {
			at.Key("source").CheckName(c.Source, nil)
		}
		c.URL = at.Key("url").CheckURL(c.URL, "kafka")
		topic := c.CheckAccess(at, c.URL)
		if c.Group == "" || len(c.Group) > 249 {
			at.Key("group").Failf("must have 1 to 249 characters")
		}
		config.Between(at.Key("session_timeout"), c.SessionTimeout, 500*time.Millisecond, 30*time.Minute)
		config.Between(at.Key("max_pending"), c.MaxPending, 1, 1_000_000_000)
		for _, earlier := range inputs[:i] {
			if earlier.Topic().Is(topic) {
				at.Key("url").Failf("is also the topic of the input %s", earlier.Name)
			}
		}
		sources = append(sources, c.Source)
	}
	return sources
}

// Written is a topic that one of the node's sinks writes.
type Written struct {
	Sink   string
	Topic  kafka.Topic
	Access kafka.Access
}

// Try says why reading would fail, as far as that shows without joining the group. It also finds a sink
// that reaches the same topic by other addresses.
func (c *Config) Try(ctx context.Context, written []Written) error {
	connector, err := c.Connector(ctx, c.Topic())
	if err != nil {
		return err
	}
	client, err := connector.NewClient()
	if err != nil {
		return err
	}
	defer client.Close()
	topic, err := connector.Describe(ctx, client)
	if err != nil {
		return err
	}
	if !topic.Allows(kmsg.ACLOperationRead) {
		return fmt.Errorf("this user may not read the topic %s", connector.Name)
	}
	for _, w := range written {
		if w.Topic.Name == connector.Name && topic.Cluster != "" && w.cluster(ctx) == topic.Cluster {
			return fmt.Errorf("the sink %s writes this topic of this cluster, so the node would read its own events", w.Sink)
		}
	}
	if err := connector.CheckLeaders(ctx, client, topic); err != nil {
		return err
	}
	// A heartbeat from no member changes nothing, and needs the same rights as joining.
	response, err := connector.Ask(ctx, client, &kmsg.HeartbeatRequest{Group: c.Group, Generation: -1})
	if err == nil && response.(*kmsg.HeartbeatResponse).ErrorCode == kerr.GroupAuthorizationFailed.Code {
		err = kerr.GroupAuthorizationFailed
	}
	if err != nil && !kerr.IsRetriable(err) { // A cluster that has had no group yet has no coordinator.
		return fmt.Errorf("cannot use the group %s: %w", c.Group, err)
	}
	return nil
}

// cluster is "" if that cannot be found out, which the sink's own check reports.
func (w *Written) cluster(ctx context.Context) string {
	connector, err := w.Access.Connector(ctx, w.Topic)
	if err != nil {
		return ""
	}
	client, err := connector.NewClient()
	if err != nil {
		return ""
	}
	defer client.Close()
	topic, err := connector.Describe(ctx, client)
	if err != nil {
		return ""
	}
	return topic.Cluster
}
