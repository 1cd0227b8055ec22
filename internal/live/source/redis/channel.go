package redis

import (
	"context"
	"sync"

	"hotpath/internal/live"
	"hotpath/internal/platform/redisclient"
)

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
	mu        sync.Mutex
	listeners map[live.Listener]struct{}
	// failure is the outcome of the latest attempt to subscribe, once there has been one.
	hasTried bool
	failure  error
}

func (t topic) subscribe() (*subscription, func(), error) {
	client, err := redisclient.New(t.url, t.timeout)
	if err != nil {
		return nil, nil, err
	}
	s := &subscription{listeners: map[live.Listener]struct{}{}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { redisclient.Listen(ctx, client, t.channel, s) })
	closeSubscription := func() {
		cancel()
		running.Wait()
		_ = client.Close()
	}
	return s, closeSubscription, nil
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

func (s *subscription) Listening(failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hasTried, s.failure = true, failure
	for l := range s.listeners {
		l.Listening(failure)
	}
}

func (s *subscription) Heard(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for l := range s.listeners {
		l.Heard(message)
	}
}
