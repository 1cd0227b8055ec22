//go:build integration

package http2_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/frames"
)

// startSmall starts a node that has no large document to take its memory.
func startSmall(t *testing.T) *node {
	n := newNode(t, "")
	testbed.WriteFile(t, n.Command.Dir, "large.json", "{}")
	return n.startCapped(t)
}

// assertServesHonestClients waits until the server has had to cut someone off, with events going in throughout.
func (n *node) assertServesHonestClients(t *testing.T) {
	client, since := n.client(t), 0
	n.WaitFor("honest events after an eviction", func() bool {
		request, _ := http.NewRequest(http.MethodPost, n.URL+"/v1/batch", strings.NewReader(batchOf(20_000, "m"))) // The URL is valid.
		request.Header.Set("Authorization", basicAuth)
		response, err := client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		if strings.Contains(n.Output(), "stalled requests") {
			since++
		}
		return since == 50
	})
	n.assertUnharmed(t)
}

func TestStalledStreamsWithNoKeyStayUnder256MB(t *testing.T) {
	for name, c := range map[string]struct {
		connections, headers int
		method, path         string
	}{
		"long heads and no body":    {20, 1900, "POST", "/v1/batch"},
		"long heads and no window":  {20, 1900, "GET", "/absent"},
		"short heads and no body":   {500, 0, "POST", "/v1/batch"},
		"short heads and no window": {500, 0, "GET", smallPath},
	} {
		t.Run(name, func(t *testing.T) {
			n := startSmall(t)
			headers := slices.Repeat([]string{"a", ""}, c.headers)
			var clients []*frames.Client
			for range c.connections {
				clients = append(clients, frames.Dial(t, n.Address, n.cert, http2.Setting{ID: http2.SettingInitialWindowSize}))
			}
			var senders sync.WaitGroup
			defer senders.Wait()
			for _, client := range clients {
				defer client.Conn.NetConn().Close()
				senders.Go(func() {
					for range 250 {
						_ = client.WriteBlock(client.NewStream(), client.Encode(c.method, c.path, headers...), c.method == "GET")
					}
				})
			}
			n.assertServesHonestClients(t)
		})
	}
}

func TestLongHTTP1HeadsStayUnder256MB(t *testing.T) {
	n := startSmall(t)
	var head strings.Builder
	head.WriteString("POST /v1/batch HTTP/1.1\r\nHost: a\r\n")
	for i := range 8000 {
		fmt.Fprintf(&head, "%x:\r\n", i)
	}
	for range 500 {
		c, err := tls.Dial("tcp", n.Address, n.cert.Trust())
		require.NoError(t, err)
		defer c.NetConn().Close()
		_, err = io.WriteString(c, head.String())
		assert.NoError(t, err)
	}
	n.assertServesHonestClients(t)
}
