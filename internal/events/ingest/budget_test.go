package ingest_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/testbed"
)

func TestMemoryInFlightIsBoundedByWhatHasArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), func(o *ingest.Options) { o.MaxInFlight = config.MiB })
		var clients sync.WaitGroup
		stall := func(sent int) *io.PipeWriter {
			r, w := io.Pipe()
			clients.Go(func() { n.do("/v1/batch", 256<<10, io.MultiReader(bytes.NewReader(make([]byte, sent)), r)) })
			synctest.Wait()
			return w
		}
		var stalled []*io.PipeWriter
		for range 100 {
			stalled = append(stalled, stall(1))
		}
		large := testbed.Batch(testbed.Track("u", "m")) + strings.Repeat(" ", 150<<10)
		assert.Equal(t, "200 ", code(n.post("/v1/batch", large)))
		stalled = append(stalled, stall(200<<10), stall(200<<10))
		assert.Equal(t, "503 busy", code(n.post("/v1/batch", large)))

		for _, w := range stalled {
			w.CloseWithError(io.ErrUnexpectedEOF)
		}
		clients.Wait()
		assert.Equal(t, "200 ", code(n.post("/v1/batch", large)))
	})
}

// A slowBody is an upload that the test feeds, and that the service can interrupt.
type slowBody struct {
	*io.PipeReader
	feed *io.PipeWriter
}

func (b slowBody) Interrupt() { b.feed.CloseWithError(os.ErrDeadlineExceeded) }

// A crowd is uploads in progress.
type crowd struct {
	node    *node
	bodies  []slowBody
	clients sync.WaitGroup

	mu      sync.Mutex
	replies map[string]int
}

// startCrowd begins count uploads of a valid batch, each of which sends its first bytes and then waits.
func startCrowd(n *node, count, sent int, headers ...string) *crowd {
	c := &crowd{node: n, replies: map[string]int{}}
	first := bytes.Repeat([]byte(" "), sent)
	for range count {
		var body slowBody
		body.PipeReader, body.feed = io.Pipe()
		c.bodies = append(c.bodies, body)
		c.clients.Go(func() {
			reply := n.do("/v1/batch", -1, body, headers...)
			body.Close()
			c.mu.Lock()
			defer c.mu.Unlock()
			c.replies[code(reply)]++
		})
		_, _ = body.feed.Write(first) // It fails if the upload is refused.
		synctest.Wait()
	}
	return c
}

// trickle sends a byte of each upload every second.
func (c *crowd) trickle(seconds int) {
	for range seconds {
		time.Sleep(time.Second)
		for _, body := range c.bodies {
			_, _ = io.WriteString(body.feed, " ")
		}
		synctest.Wait()
	}
}

// finish completes the uploads one by one, and counts all the replies by their code.
func (c *crowd) finish() map[string]int {
	for _, body := range c.bodies {
		_, _ = io.WriteString(body.feed, testbed.Batch())
		body.feed.Close()
		synctest.Wait()
	}
	c.clients.Wait()
	return c.replies
}

var (
	// Each has its key in the body, and a phone's batch is as large as SDKs allow.
	browserEvent = testbed.Batch(testbed.Track("u", "m"))
	phoneBatch   = strings.Repeat(" ", 475<<10) + browserEvent
)

func TestStalledUploadsWithNoKeyStopNoOne(t *testing.T) {
	for name, c := range map[string]struct{ count, sent int }{"a few large": {31, 2 << 20}, "many middling": {400, 200 << 10}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := start(t, disktest.New(), withSources)
				stalled := startCrowd(n, c.count, c.sent)
				assert.Equal(t, "200 ", code(n.post("/v1/batch", browserEvent)))
				assert.Equal(t, "200 ", code(n.post("/v1/batch", phoneBatch, "Authorization", basic("ios-key"))))

				time.Sleep(2 * time.Second)
				assert.Equal(t, "200 ", code(n.post("/v1/batch", phoneBatch)))
				assert.Equal(t, "200 ", code(n.post("/v1/batch", strings.Repeat(" ", 7<<20)+browserEvent)))
				assert.Positive(t, stalled.finish()["503 body_timeout"])
				assert.Zero(t, n.inFlight(t))
			})
		})
	}
}

func TestAStalledUploadStaysWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), withSources)
		stalled := startCrowd(n, 5, 200<<10)
		time.Sleep(20 * time.Second)
		assert.Equal(t, "200 ", code(n.post("/v1/batch", phoneBatch)))
		assert.Equal(t, map[string]int{"200 ": 5}, stalled.finish())
	})
}

func TestSlowUploadsOfOneSourceLeaveRoomForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), withSources)
		slow := startCrowd(n, 400, 200<<10, "Authorization", basic("ios-key"))
		slow.trickle(3)
		assert.Equal(t, "200 ", code(n.post("/v1/batch", phoneBatch, "Authorization", basic("test-key"))))
		assert.Equal(t, "200 ", code(n.post("/v1/batch", phoneBatch)))
		replies := slow.finish()
		assert.Greater(t, replies["200 "], 100)
		assert.Zero(t, replies["503 body_timeout"], "no one needed their memory")
	})
}

func TestUploadsThatTrickleCannotFillTheirShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), withSources)
		slow := startCrowd(n, 400, 200<<10)
		slow.trickle(3)
		assert.Equal(t, "200 ", code(n.post("/v1/batch", phoneBatch)))
		assert.Equal(t, 64, slow.finish()["200 "], "the oldest keep a quarter of the budget, and finish")
		assert.Zero(t, n.inFlight(t))
	})
}

func TestTheLargestRequestFitsTheLeastBudgetBesideSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), withSources, func(o *ingest.Options) { o.MaxInFlight = 48 * config.MiB })
		small := startCrowd(n, 50, 1, "Authorization", basic("test-key"))
		// All but one are dropped as repeats once they are built, which spares this node's tiny spool.
		pages := strings.Repeat(`{"type":"page","userId":"u","messageId":"same"},`, event.MaxEvents-1)
		body := `{"batch":[` + pages + `1],"context":{"v":"` + strings.Repeat("x", 2000) + `"}` + strings.Repeat(" ", 7<<20) + `,"writeKey":"test-key"}`
		assert.Equal(t, "200 ", code(n.post("/v1/batch", body)))
		assert.Equal(t, map[string]int{"200 ": 50}, small.finish())
	})
}

func TestALongReplyCountsUntilItIsSent(t *testing.T) {
	n := start(t, disktest.New())
	reply := n.post("/v1/batch", testbed.Batch(strings.Repeat("{},", event.MaxEvents)))
	assert.Len(t, gjson.GetBytes(reply.Body, "rejected").Array(), event.MaxEvents)
	assert.GreaterOrEqual(t, n.inFlight(t), len(reply.Body))
	reply.Finish()
	assert.Zero(t, n.inFlight(t))
}

func TestBodiesWithNoValidKeyCannotKeepUsInflating(t *testing.T) {
	padding := strings.Repeat(" ", 4<<20)
	honest, bomb := zipped(padding+browserEvent), zipped(padding+"{}")
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), withSources)
		post := func(body string, headers ...string) string {
			return code(n.post("/v1/batch", body, append(headers, "Content-Encoding", "gzip")...))
		}
		assert.Equal(t, "200 ", post(honest))
		assert.Equal(t, "200 ", post(honest))
		assert.Equal(t, "401 missing_write_key", post(bomb))

		assert.Equal(t, "503 busy", post(bomb))
		assert.Equal(t, "200 ", post(zipped(phoneBatch)))
		assert.Equal(t, "200 ", post(honest, "Authorization", basic("test-key")))
		time.Sleep(6 * time.Second)
		assert.Equal(t, "200 ", post(honest))
		assert.Zero(t, n.inFlight(t))
	})
}

func (n *node) inFlight(t *testing.T) int {
	families, err := n.options.Registry.(prometheus.Gatherer).Gather()
	require.NoError(t, err)
	for _, family := range families {
		if family.GetName() == "hotpath_ingest_in_flight_bytes" {
			return int(family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	require.Fail(t, "the gauge is missing")
	return 0
}
