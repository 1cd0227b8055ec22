package live

import "sync"

// Clients holds what sources share, such as the connections to one server. The zero value is empty.
type Clients struct {
	mu   sync.Mutex
	open map[any]*sharedClient
}

type sharedClient struct {
	value any
	close func()
	users int
}

// Share returns the client for key, which open makes if there is none. The key is comparable, and
// of a type that is the caller's own. When every user has called release, the client is closed.
func Share[T any](c *Clients, key any, open func() (client T, closeClient func(), err error)) (client T, release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shared := c.open[key]
	if shared == nil {
		shared = new(sharedClient)
		shared.value, shared.close, err = open()
		if err != nil {
			return client, nil, err
		}
		if c.open == nil {
			c.open = map[any]*sharedClient{}
		}
		c.open[key] = shared
	}
	shared.users++
	return shared.value.(T), func() { c.release(key) }, nil
}

func (c *Clients) release(key any) {
	c.mu.Lock()
	shared := c.open[key]
	shared.users--
	isLast := shared.users == 0
	if isLast {
		delete(c.open, key)
	}
	c.mu.Unlock()
	if isLast {
		shared.close()
	}
}
