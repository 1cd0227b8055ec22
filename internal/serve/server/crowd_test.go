package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyManyDifferentConnectionsAreACrowd(t *testing.T) {
	var c crowd
	now := processStart
	send := func(connections []int64) {
		for i := range connections {
			c.note(&connections[i], now)
		}
	}
	few, many := make([]int64, crowdSize-1), make([]int64, crowdSize)
	for range 10 {
		send(few)
		send(few)
		assert.False(t, c.isLarge())
		now = now.Add(crowdWindow)
	}

	send(many)
	assert.True(t, c.isLarge())
	now = now.Add(crowdWindow)
	send(few[:1])
	assert.True(t, c.isLarge(), "at the start of the next window")

	send(many)
	now = now.Add(2 * crowdWindow)
	send(few[:1])
	assert.False(t, c.isLarge(), "once the crowd has gone")
}
