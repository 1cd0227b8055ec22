//go:build integration

package carve

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestCarveIsTheFrontDoorOfTwoExpressServers(t *testing.T) {
	front, addresses := testbed.FreeAddress(t), []string{testbed.FreeAddress(t), testbed.FreeAddress(t)}
	var servers []*testbed.Process
	for _, address := range addresses {
		app := testbed.Command{Args: []string{testbed.Tool(t, "node"), "testdata/secure.cjs"}, Env: []string{"PORT=" + testbed.Port(address)}}
		servers = append(servers, app.Serve(t, address))
	}
	h := testbed.StartHotpath(t, fmt.Sprintf(`carve: {listen: %q, monolith: ["http://%s", "http://%s"]}`, front, addresses[0], addresses[1]))

	login := func(headers ...string) string {
		return testbed.Do(t, http.MethodGet, "http://"+front+"/login", "", headers...).Header.Get("Set-Cookie")
	}
	assert.Empty(t, login())
	assert.Contains(t, login("X-Forwarded-Proto", "https"), "Secure")

	servers[0].Kill()
	for i := range 10 {
		body := fmt.Sprint("order ", i)
		require.Equal(t, body, testbed.Do(t, http.MethodPost, "http://"+front+"/echo", body, "Content-Type", "text/plain").Body)
	}
	_, status := h.CLI("status").Run(t)
	assert.Contains(t, status, "The monolith has lost 1 of its 2 servers")
	assert.EqualValues(t, 1, h.Metric("hotpath_carve_back_end_down"))

	servers[1].Kill()
	assert.Equal(t, http.StatusBadGateway, testbed.Do(t, http.MethodGet, "http://"+front+"/login", "").Status)
	assert.Equal(t, http.StatusServiceUnavailable, testbed.Do(t, http.MethodGet, h.URL+"/readyz/carve", "").Status)
	assert.Contains(t, h.CLI("diff").Output(t), addresses[1]+" is down")
}
