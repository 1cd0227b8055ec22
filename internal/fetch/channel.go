package fetch

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"hotpath/internal/platform/redisclient"
)

// channelTimeout limits each wait for Redis. One that has vanished is noticed within twice that.
const channelTimeout = 5 * time.Second

// ChannelStatus says whether other nodes' purges can arrive.
type ChannelStatus struct {
	Listening bool `json:"listening"`
	// Message says why not.
	Message string `json:"message,omitempty"`
}

// A channel carries a store's purges between nodes. Each message is one key.
type channel struct {
	store  *Store
	client *redis.Client
	status atomic.Pointer[ChannelStatus]
	stop   context.CancelFunc
}

// listen joins the store's channel, if it has one, until Close. It is called before any request.
func (s *Store) listen() error {
	if s.config.Channel == "" {
		return nil
	}
	client, err := redisclient.New(s.config.Redis, channelTimeout)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &channel{store: s, client: client, stop: stop}
	c.status.Store(&ChannelStatus{Message: "not connected yet"})
	s.channel = c
	s.attempts.Go(func() {
		defer client.Close()
		redisclient.Listen(ctx, client, s.config.Channel, c)
	})
	return nil
}

// Heard implements redisclient.Listener.
func (c *channel) Heard(key string) { c.store.purge(key) }

// Listening implements redisclient.Listener.
func (c *channel) Listening(err error) {
	if err == nil {
		c.store.purgeAll() // Any key may have been purged while nothing could be heard.
		c.status.Store(&ChannelStatus{Listening: true})
		return
	}
	if c.status.Swap(&ChannelStatus{Message: err.Error()}).Message != err.Error() {
		c.store.log.Warn("cannot listen to the channel; other nodes' purges do not arrive", "error", err)
	}
}

// current is nil for a store without a channel.
func (c *channel) current() *ChannelStatus {
	if c == nil {
		return nil
	}
	return c.status.Load()
}

// publish returns how many listeners got all the keys, of which there is at least one.
func (c *channel) publish(ctx context.Context, keys []string) (listeners int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, channelTimeout)
	defer cancel()
	pipeline := c.client.Pipeline()
	replies := make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipeline.Publish(ctx, c.store.config.Channel, key)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return 0, redisclient.Redact(err)
	}
	listeners = math.MaxInt64
	for _, reply := range replies {
		listeners = min(listeners, reply.Val())
	}
	return listeners, nil
}

// tryChannel says why the store's channel takes no subscription, or is nil.
func (c *StoreConfig) tryChannel(ctx context.Context) error {
	if c.Channel == "" {
		return nil
	}
	client, err := redisclient.New(c.Redis, channelTimeout)
	if err != nil {
		return err
	}
	defer client.Close()
	subscription := client.Subscribe(ctx, c.Channel)
	defer subscription.Close()
	if _, err := subscription.ReceiveTimeout(ctx, channelTimeout); err != nil {
		return fmt.Errorf("channel %q: %w", c.Channel, redisclient.Redact(err))
	}
	return nil
}
