package postgres

import "sync"

// connections has those that no lane is using. The last to be put back is the next to be taken, so a
// sink that keeps up only ever opens one.
type connections struct {
	mu   sync.Mutex
	idle []*database
}

func (c *connections) put(db *database) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, db)
}

// take needs as many connections to have been put as there are lanes.
func (c *connections) take() *database {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	db := c.idle[last]
	c.idle = c.idle[:last]
	return db
}

func (c *connections) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, db := range c.idle {
		db.close()
	}
}
