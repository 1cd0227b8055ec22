//go:build unix

package privacy

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestARequestFromBeforeAnUpgradeLeavesNothingOfAUserErasedSince(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	// The answer to Expect shows that the old process has begun on the request.
	begin := func(body string) (finish func()) {
		conn, err := net.Dial("tcp", h.Address)
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		replies := bufio.NewReader(conn)
		exchange := func(text string, status int) {
			fmt.Fprint(conn, text)
			reply, err := http.ReadResponse(replies, nil)
			require.NoError(t, err)
			defer reply.Body.Close()
			require.Equal(t, status, reply.StatusCode)
		}
		exchange(fmt.Sprintf("POST /v1/batch HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body)), http.StatusContinue)
		return func() { exchange(body, http.StatusOK) }
	}
	finishBobs := begin(testbed.Batch(`{"userId":"bob"}`))
	finishAnns := begin(testbed.Batch(`{"userId":"`+ann+`"}`, page("a1", ann, "")))
	require.Empty(t, h.Upgrade())
	finishBobs()
	erase(t, h, "--user", ann)
	finishAnns()

	h.StopServing()
	assertGone(t, h)
	assert.Contains(t, fmt.Sprint(unpackedFiles(t, filepath.Join(h.Command.Dir, "data", "rejected"))), "bob")
}
