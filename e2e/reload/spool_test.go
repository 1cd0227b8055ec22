package reload_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestTheSpoolsLimitsReload(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "ingest: {spool: {min_free: 999TiB}}")
	send := func() int {
		return testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", testbed.Batch(testbed.Track("u", "m"))).Status
	}
	assert.Equal(t, http.StatusServiceUnavailable, send())

	h.Configure("ingest: {spool: {min_free: 0, max_size: 1MiB}}")
	assert.Contains(t, h.CLI("reload").Output(t), "ingest.spool.min_free")
	assert.Equal(t, http.StatusOK, send())
	assert.EqualValues(t, 1<<20, h.Metric("hotpath_spool_max_bytes"))
}
