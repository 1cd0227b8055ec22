package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/serve/server"
)

func TestAnIdleConnectionGivesItsDescriptorToANewClientOfAnyListener(t *testing.T) {
	t.Parallel()
	overHTTP1(t, func(t *testing.T, way wayIn) {
		pool := server.NewDescriptors(2)
		share := func(o *server.Options) { o.Descriptors = pool }
		first, second := startLaneRig(t, share), startLaneRig(t, share)
		busy := first.enter(t, way)
		busy.send(wireRequest("GET /hold", ""))
		<-first.held
		idle := first.enter(t, way)
		idle.ask(wireRequest("GET /hello", ""))
		idle.send("GET /hello HTTP/1.1\r\nX-Note: a head that never ends")

		newcomer := dialWire(t, second.Addr())

		assert.Equal(t, "hello", newcomer.ask(wireRequest("GET /hello", "")).Body)
		assert.Empty(t, idle.rest())
		assert.Contains(t, second.log.String(), "ulimit -n")
		first.release()
		assert.Equal(t, "released", busy.receive("GET").Body)
	})
}
