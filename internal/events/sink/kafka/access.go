package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

// A Topic is what a kafka:// URL names.
type Topic struct {
	Brokers []string
	Name    string
}

var validTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// ParseTopic reads kafka://host:port,host:port/topic. A broker's port defaults to 9092.
func ParseTopic(u config.URL) (Topic, error) {
	_, rest, _ := strings.Cut(string(u), "://")
	if strings.ContainsAny(rest, "@?") {
		return Topic{}, errors.New("can have no user, password or query; those settings go in `sasl` and `tls`")
	}
	list, name, _ := strings.Cut(rest, "/")
	if !validTopic.MatchString(name) {
		return Topic{}, errors.New("must look like kafka://host:9092,host:9092/topic, with a topic of letters, digits, dots, dashes and underscores")
	}
	topic := Topic{Name: name}
	for broker := range strings.SplitSeq(list, ",") {
		broker = strings.TrimSpace(broker)
		if !strings.Contains(broker, ":") || strings.HasSuffix(broker, "]") {
			broker += ":9092"
		}
		host, port, _ := net.SplitHostPort(broker)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			return Topic{}, fmt.Errorf("the broker %q must be a host or host:port", broker)
		}
		topic.Brokers = append(topic.Brokers, broker)
	}
	return topic, nil
}

// Is reports whether two URLs show that they name one topic: by its name, and a broker that both list.
func (t Topic) Is(other Topic) bool {
	return t.Name == other.Name && slices.ContainsFunc(t.Brokers, func(ours string) bool {
		return slices.ContainsFunc(other.Brokers, func(theirs string) bool { return plainAddress(ours) == plainAddress(theirs) })
	})
}

func plainAddress(broker string) string {
	host, port, _ := net.SplitHostPort(strings.ToLower(broker))
	if host == "127.0.0.1" || host == "::1" {
		host = "localhost"
	}
	return net.JoinHostPort(strings.TrimSuffix(host, "."), port)
}

func (t Topic) isOnEventHubs() bool {
	return slices.ContainsFunc(t.Brokers, func(broker string) bool { return strings.Contains(strings.ToLower(broker), ".servicebus.windows.net:") })
}

// Access has the settings for reaching a cluster, which sinks and inputs share.
type Access struct {
	// SASL is how to log in, if the brokers ask for it.
	SASL *SASL `yaml:"sasl"`
	// TLS encrypts the connections and verifies the brokers. `tls: {}` trusts the system's authorities.
	TLS  *tlsclient.Config `yaml:"tls"`
	Wait sink.Timeout      `yaml:",inline"`
}

// eventHubsTimeout is within what Azure recommends. It asks for more than 20 s.
const eventHubsTimeout = 30 * time.Second

// CheckAccess validates the settings and the URL of the group at `at`.
func (a *Access) CheckAccess(at config.Place, u config.URL) Topic {
	a.Wait.Check(at)
	if a.TLS != nil {
		a.TLS.Check(at.Key("tls"))
	}
	topic, err := ParseTopic(u)
	if err != nil {
		at.Key("url").Failf("%v", err)
	}
	if topic.isOnEventHubs() && !at.Key("timeout").IsSet() {
		a.Wait.Timeout = eventHubsTimeout
	}
	if a.SASL != nil {
		a.SASL.check(at.Key("sasl"), a.TLS != nil)
	}
	return topic
}

// A Connector makes clients for one topic's cluster.
type Connector struct {
	Topic
	timeout time.Duration
	options []kgo.Opt
	iam     *iamLogin // or nil
}

// A client's own retries are quick and few. They cover a change of leader, and its owner, who reports
// what is wrong, covers the rest.
const retryPause = 250 * time.Millisecond

// Connector touches no network.
func (a *Access) Connector(ctx context.Context, topic Topic) (c *Connector, err error) {
	timeout := a.Wait.Timeout
	c = &Connector{Topic: topic, timeout: timeout, options: []kgo.Opt{
		kgo.SeedBrokers(topic.Brokers...), kgo.ClientID("hotpath"), kgo.DisableClientMetrics(), kgo.RequestRetries(len(topic.Brokers)),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }), kgo.MetadataMinAge(retryPause),
		// Well inside the timeout, so that a broker that is gone leaves time to ask the next.
		kgo.Dialer(dialer(a.TLS, timeout/3)), kgo.RequestTimeoutOverhead(max(timeout/2, time.Second)),
	}}
	switch {
	case a.SASL == nil:
	case a.SASL.Mechanism == mechanismIAM:
		c.iam, err = newIAMLogin(ctx, a.SASL.Profile, topic.Brokers[0])
		if err != nil {
			return nil, err
		}
		c.options = append(c.options, kgo.SASL(c.iam.mechanism()))
	default:
		c.options = append(c.options, kgo.SASL(a.SASL.withPassword()))
	}
	return c, nil
}

func dialer(trust *tlsclient.Config, timeout time.Duration) func(context.Context, string, string) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if trust != nil {
		dial = trust.Dial
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return dial(ctx, network, address)
	}
}

// NewClient returns a client that has yet to connect.
func (c *Connector) NewClient(more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.options, more)...)
}

// Ask makes a request, and waits for the answer until the timeout.
func (c *Connector) Ask(ctx context.Context, to kmsg.Requestor, request kmsg.Request) (kmsg.Response, error) {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	// A connection's opening exchange heeds no request's context, but does end with the client.
	var response kmsg.Response
	answered := make(chan error, 1)
	go func() {
		var err error
		response, err = to.Request(limited, request)
		answered <- err
	}()
	select {
	case err := <-answered:
		if err == nil || limited.Err() == nil {
			c.iam.failed(err)
			return response, err
		}
	case <-limited.Done():
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("no answer in time (the `timeout` is %v)", c.timeout)
}

// A Description is what a cluster says of a topic.
type Description struct {
	kmsg.MetadataResponseTopic
	// Cluster is the cluster's id, or "".
	Cluster string
}

// Allows is true also if the broker does not say.
func (d *Description) Allows(operation kmsg.ACLOperation) bool {
	return d.AuthorizedOperations <= 0 || d.AuthorizedOperations&(1<<operation) != 0
}

// ErrNoTopic is in the error for a topic that does not exist.
var ErrNoTopic = errors.New("does not exist; create it")

// Describe asks about the topic, which names most faults sooner and more clearly than a record that fails.
func (c *Connector) Describe(ctx context.Context, client *kgo.Client) (*Description, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &c.Name}}
	request.IncludeTopicAuthorizedOperations = true
	response, err := c.Ask(ctx, client, request)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to a broker: %w", err)
	}
	metadata := response.(*kmsg.MetadataResponse)
	if len(metadata.Topics) != 1 || metadata.Topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return nil, fmt.Errorf("the topic %s %w", c.Name, ErrNoTopic)
	}
	if err := kerr.ErrorForCode(metadata.Topics[0].ErrorCode); err != nil {
		return nil, fmt.Errorf("cannot use the topic %s: %w", c.Name, err)
	}
	d := &Description{MetadataResponseTopic: metadata.Topics[0]}
	if metadata.ClusterID != nil {
		d.Cluster = *metadata.ClusterID
	}
	return d, nil
}

// CheckLeaders tries each partition's leader at the address that it advertises.
func (c *Connector) CheckLeaders(ctx context.Context, client *kgo.Client, topic *Description) error {
	reached := map[int32]bool{}
	for _, p := range topic.Partitions {
		if p.Leader < 0 {
			return fmt.Errorf("partition %d of %s has no leader", p.Partition, c.Name)
		}
		if reached[p.Leader] {
			continue
		}
		noTopics := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
		if _, err := c.Ask(ctx, client.Broker(int(p.Leader)), noTopics); err != nil {
			return fmt.Errorf("cannot connect to broker %d at the address in its advertised.listeners: %w", p.Leader, err)
		}
		reached[p.Leader] = true
	}
	return nil
}
