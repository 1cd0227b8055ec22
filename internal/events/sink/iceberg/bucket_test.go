package iceberg_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icebergtest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// withFixture gives the catalog the table in testdata, whose bucket can only be read. login has the last request's.
func withFixture(t *testing.T) (r *rig, login *atomic.Value) {
	testbed.UseAWSEnv(t)
	login = new(atomic.Value)
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		login.Store(request.Header.Get("Authorization"))
		if assert.Equal(t, http.MethodGet, request.Method) {
			http.ServeFile(w, request, "testdata/format-1"+strings.TrimPrefix(request.URL.Path, "/lake/events"))
		}
	}))
	t.Cleanup(bucket.Close)
	stored, err := os.ReadFile("testdata/format-1/table.json")
	require.NoError(t, err)
	r = newRig(t)
	r.Edit(func(table *catalog.Table) {
		require.NoError(t, json.Unmarshal(stored, table))
		table.Config = map[string]string{"s3.endpoint": bucket.URL}
	})
	return r, login
}

func TestAStoredTableIsReadAndKnowsItsLastBatch(t *testing.T) {
	r, _ := withFixture(t)
	events, err := os.ReadFile("testdata/format-1/events.jsonl")
	require.NoError(t, err)
	assert.ElementsMatch(t, strings.Split(strings.TrimSpace(string(events)), "\n"), r.lines())
	c := r.contents()
	assert.True(t, c.IsOwn(c.Data[0].Path))

	d := r.open("node")
	batch := sinktest.Add(d, track("again", "u", "01T10:00"))
	batch.Name = "the-last-batch"
	assert.NoError(t, d.Flush(t.Context(), batch))
}

func TestVendedCredentialsAreRenewedWhileACommandRuns(t *testing.T) {
	r, login := withFixture(t)
	vend := func(key string, expires time.Time) {
		r.Edit(func(table *catalog.Table) {
			table.StorageCredentials = []catalog.StorageCredentials{
				{Prefix: "s3://lake/events", Config: map[string]string{
					"s3.access-key-id": key, "s3.secret-access-key": "secret", "s3.session-token-expires-at-ms": fmt.Sprint(expires.UnixMilli()),
				}},
				{Prefix: "s3://lake/events-of-others", Config: map[string]string{"s3.access-key-id": "theirs"}},
			}
		})
	}
	vend("first", time.Now())
	c := r.contents()
	assert.Contains(t, login.Load(), "Credential=first/")
	vend("second", time.Now().Add(time.Hour))
	icebergtest.LinesOf(t, c.State, c.Data...)
	assert.Contains(t, login.Load(), "Credential=second/")

	r.settings.VendedCredentials = false
	r.contents()
	assert.Contains(t, login.Load(), "Credential="+testbed.AccessKey+"/")
}
