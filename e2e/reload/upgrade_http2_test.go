//go:build unix

package reload

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/frames"
)

func TestUpgradesFailNoRequestOverHTTP2(t *testing.T) {
	t.Parallel()
	monolith := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer monolith.Close()
	cert, carve := testbed.WriteCert(t, t.TempDir()), testbed.FreeAddress(t)
	settings := cert.Settings() + fmt.Sprintf("shutdown_timeout: 3m\nbody_timeout: 3m\ningest:\ncarve: {listen: %q, monolith: %q}", carve, monolith.URL)
	s := &site{t: t, Hotpath: testbed.StartHotpath(t, settings), load: testbed.NewStrictLoad(t)}
	shared := testbed.NewClient(true) // Its requests are streams of one connection to each listener.
	for _, client := range []*http.Client{shared, shared, shared, testbed.NewClient(false)} {
		s.load.Events(client, s.URL)
		s.load.Requests(client, http.MethodPost, "https://"+carve+"/cart", "{}")
	}
	s.load.WaitForMore(3)

	// Unlike Go's, this client would not send a refused request again.
	slow := frames.Dial(t, s.Address, cert)
	body := testbed.Batch(testbed.Track("u", "slow"))
	upload := slow.Post("/v1/batch", "content-length", strconv.Itoa(len(body)))
	slow.Data(upload, body[:30], false)
	slow.Sync()

	require.Empty(t, s.Upgrade())
	slow.Until(func() bool { return len(slow.GoAways) > 0 })
	slow.Data(upload, body[30:], true)
	assert.Equal(t, frames.GoAway{LastStream: upload}, slow.AwaitClose())
	assert.Equal(t, http.StatusOK, slow.Reply(upload).Status)
	assert.Zero(t, s.Wait())

	for range 2 {
		require.Empty(t, s.Upgrade())
		s.load.WaitForMore(2)
	}
	s.finish("slow")
}
