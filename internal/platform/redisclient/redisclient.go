// Package redisclient connects to Redis, and keeps a subscription to a channel up.
package redisclient

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

// resubscribeAfter is the pause before a lost subscription is tried again.
const resubscribeAfter = 500 * time.Millisecond

// The library has one logger, which would repeat on standard error what its calls return.
var silenceLibrary = sync.OnceFunc(logging.Disable)

// CheckURL reports a URL that New would refuse.
func CheckURL(at config.Place, u config.URL) {
	if _, err := parseURL(u); err != nil {
		at.Failf("%v", err)
	}
}

func parseURL(u config.URL) (*redis.Options, error) {
	o, err := redis.ParseURL(string(u))
	if err != nil { // It may quote a piece of the password.
		return nil, fmt.Errorf("%q must be like redis://user:password@host:6379/0, with special characters in the password percent-encoded", u)
	}
	return o, nil
}

// New returns a client that connects on its first command. It has one connection, repeats no
// command, and waits no longer than timeout or its context for any.
func New(u config.URL, timeout time.Duration) (*redis.Client, error) {
	o, err := parseURL(u)
	if err != nil {
		return nil, err
	}
	silenceLibrary()
	o.PoolSize, o.MaxRetries, o.DialerRetries = 1, -1, 1
	o.ContextTimeoutEnabled, o.DialTimeout, o.ReadTimeout, o.WriteTimeout = true, timeout, timeout, timeout
	o.DisableIdentity = true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(o), nil
}

// Redact takes out what a server has repeated of our commands, the first of which has the password.
func Redact(err error) error {
	if err == nil {
		return nil
	}
	message, _, repeatsArguments := strings.Cut(err.Error(), ", with args beginning with")
	if repeatsArguments {
		return errors.New(message)
	}
	return post.Redact(err) // The library too quotes what it cannot parse.
}

// A Listener hears from a channel, one call at a time.
type Listener interface {
	// Heard gets a message.
	Heard(message string)
	// Listening gets nil when messages begin to arrive, and the cause when they cannot. Redis keeps
	// none of those that were published in between.
	Listening(err error)
}

// Listen passes a channel's messages to l until ctx ends, on a connection of its own.
func Listen(ctx context.Context, client *redis.Client, channel string, l Listener) {
	for {
		err := receive(ctx, client, channel, l)
		if ctx.Err() != nil {
			return
		}
		l.Listening(fmt.Errorf("channel %q: %w", channel, Redact(err)))
		if backoff.Sleep(ctx, resubscribeAfter) != nil {
			return
		}
	}
}

// receive subscribes, and returns why that ended. After a silence it sends a ping, since a server
// that has vanished says nothing either.
func receive(ctx context.Context, client *redis.Client, channel string, l Listener) error {
	pubsub := client.Subscribe(ctx)
	defer pubsub.Close()
	defer context.AfterFunc(ctx, func() { _ = pubsub.Close() })()
	err := pubsub.Subscribe(ctx, channel)
	isReplyDue := true
	for err == nil {
		var received any
		received, err = pubsub.ReceiveTimeout(ctx, client.Options().ReadTimeout)
		if errors.Is(err, os.ErrDeadlineExceeded) && !isReplyDue {
			isReplyDue = true
			err = pubsub.Ping(ctx)
			continue
		}
		isReplyDue = false
		switch received := received.(type) {
		case *redis.Subscription:
			l.Listening(nil)
		case *redis.Message:
			l.Heard(received.Payload)
		}
	}
	return err
}
