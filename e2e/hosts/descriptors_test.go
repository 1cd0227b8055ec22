package hosts_test

import (
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestIdleConnectionsCannotTakeTheDescriptorsOfTheSpoolTheSinksOrTheAdminListener(t *testing.T) {
	t.Parallel()
	carve := testbed.FreeAddress(t)
	h := testbed.NewHotpath(t, `
ingest:
  sources: [{name: web, write_key: test-key}]
  sinks: [{name: archive, url: file://data/events, roll_age: 1ms}]
carve: {listen: "`+carve+`", monolith: "http://`+testbed.FreeAddress(t)+`"}`)
	h.Command.Args = append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, h.Command.Args...)
	h.Start()

	for i := range 400 {
		address := h.Address
		if i%8 == 0 {
			address = carve
		}
		idle, err := net.Dial("tcp", address)
		require.NoError(t, err)
		defer idle.Close()
	}

	assert.Equal(t, http.StatusOK, testbed.Do(t, http.MethodGet, h.AdminURL+"/metrics", "").Status)
	h.WaitFor("a warning", func() bool { return h.Metric(`hotpath_health_problem{check="DescriptorsLow"`) == 1 })
	h.Send(testbed.Track("ann", "m1"))
	h.WaitFor("the event to be archived", func() bool { return len(h.Archived()) == 1 })
	assert.Contains(t, h.Output(), "ulimit -n")
	assert.NotContains(t, h.Output(), "too many open files")
}
