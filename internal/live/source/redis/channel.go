package redis

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"hotpath/internal/live"
)

// resubscribeAfter is the pause before a lost subscription is tried again.
const resubscribeAfter = 500 * time.Millisecond

// An announcer is a source that has a channel.
type announcer struct {
	*source
	clients *live.Clients
	topic   topic
}

// A topic is a channel on a server.
type topic struct {
	address
	channel string
}

func (a *announcer) Announce(ctx context.Context, l live.Listener) {
	shared, release, err := live.Share(a.clients, a.topic, a.topic.subscribe)
	if err != nil {
		l.Listening(err)
		return
	}
	defer release()
	shared.add(l)
	defer shared.remove(l)
	<-ctx.Done()
}

// A subscription passes one topic's messages on to all who listen.
type subscription struct {
	topic  topic
	client *goredis.Client

	mu        sync.Mutex
	listeners map[live.Listener]struct{}
	// failure is the outcome of the latest attempt to subscribe, once there has been one.
	hasTried bool
	failure  error
}

func (t topic) subscribe() (*subscription, func(), error) {
	client, err := t.newClient()
	if err != nil {
		return nil, nil, err
	}
	s := &subscription{topic: t, client: client, listeners: map[live.Listener]struct{}{}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.keepUp(ctx) })
	closeSubscription := func() {
		cancel()
		running.Wait()
		_ = client.Close()
	}
	return s, closeSubscription, nil
}

func (s *subscription) keepUp(ctx context.Context) {
	for {
		err := s.receive(ctx)
		if ctx.Err() != nil {
			return
		}
		s.report(fmt.Errorf("channel %q: %w", s.topic.channel, redact(err)))
		select {
		case <-ctx.Done():
			return
		case <-time.After(resubscribeAfter):
		}
	}
}

// receive subscribes, and returns why that ended. After a silence it sends a ping, since a server
// that has vanished says nothing either.
func (s *subscription) receive(ctx context.Context) error {
	pubsub := s.client.Subscribe(ctx)
	defer pubsub.Close()
	defer context.AfterFunc(ctx, func() { _ = pubsub.Close() })()
	err := pubsub.Subscribe(ctx, s.topic.channel)
	isReplyDue := true
	for err == nil {
		var received any
		received, err = pubsub.ReceiveTimeout(ctx, s.topic.timeout)
		if errors.Is(err, os.ErrDeadlineExceeded) && !isReplyDue {
			isReplyDue = true
			err = pubsub.Ping(ctx)
			continue
		}
		isReplyDue = false
		switch received := received.(type) {
		case *goredis.Subscription:
			s.report(nil)
		case *goredis.Message:
			s.passOn(received.Payload)
		}
	}
	return err
}

func (s *subscription) add(l live.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners[l] = struct{}{}
	if s.hasTried {
		l.Listening(s.failure)
	}
}

func (s *subscription) remove(l live.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners, l)
}

func (s *subscription) report(failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hasTried, s.failure = true, failure
	for l := range s.listeners {
		l.Listening(failure)
	}
}

func (s *subscription) passOn(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for l := range s.listeners {
		l.Heard(message)
	}
}
