package ingest_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

func TestBehindARealServerEvery200SurvivesABrokenDiskAndAPowerLoss(t *testing.T) {
	n := start(t, disktest.New())
	options := server.Options{Address: "127.0.0.1:0", Routes: n.Routes(), Metrics: server.NewMetrics(nil), Log: n.options.Log}
	options.SetDefaults()
	listener, err := server.Listen(options)
	require.NoError(t, err)
	var syncs atomic.Int32
	n.fs.SetFault(func(op, name string) error {
		if op == "sync" && strings.HasSuffix(name, ".seg") && syncs.Add(1)%3 == 0 {
			return syscall.EIO
		}
		return nil
	})

	var mu sync.Mutex
	byStatus := map[int][]string{}
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for i := range 10 {
				id := fmt.Sprint(client, "-", i)
				reply, err := testbed.Try(http.MethodPost, "http://"+listener.Addr().String()+"/v1/batch", batchOf(id))
				assert.NoError(t, err)
				mu.Lock()
				byStatus[reply.Status] = append(byStatus[reply.Status], id)
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	afterLoss := n.fs.PowerLoss(nil)
	require.NoError(t, listener.Shutdown(t.Context()))

	acked, refused := byStatus[http.StatusOK], byStatus[http.StatusServiceUnavailable]
	require.NotEmpty(t, acked)
	require.NotEmpty(t, refused)
	assert.Len(t, byStatus, 2)
	assert.Subset(t, testbed.MessageIDs(start(t, afterLoss).finish(t)), acked)
}
