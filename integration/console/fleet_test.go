//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestEveryPageCoversAllNodesAndNamesOneThatHangs(t *testing.T) {
	t.Parallel()
	monolith, candidate := standIn(t, http.StatusOK, "1"), standIn(t, http.StatusOK, "2")
	proxies := []string{testbed.FreeAddress(t), testbed.FreeAddress(t)}
	settings := func(i int) string {
		return fmt.Sprintf(`
ingest: {}
fetch: {tokens: [token], stores: [{name: files, url: "file://."}]}
live: {documents: [{name: scores, url: %[1]q}]}
carve: {listen: %[2]q, monolith: %[1]q, routes: [{name: page, match: GET /page, to: %[3]q, shadow: 100}]}
shutdown_timeout: 100ms`, monolith, proxies[i], candidate)
	}
	nodes := []*testbed.Hotpath{testbed.StartHotpath(t, settings(0)), testbed.StartHotpath(t, settings(1))}
	for i, h := range nodes {
		h.Configure(fmt.Sprintf("peers: [%q, %q]%s", nodes[0].AdminURL, nodes[1].AdminURL, settings(i)))
		h.CLI("reload").Output(t)
		sendMany(h, fmt.Sprint("user-", i), 2+i)
		h.Send(fmt.Sprintf(`{"type":"track","userId":"wrong-%d"}`, i))
		testbed.Do(t, http.MethodPost, h.URL+"/v1/fetch/files", `{"keys":["a"]}`, "Authorization", "Bearer token")
		testbed.Do(t, http.MethodGet, "http://"+proxies[i]+"/page", "")
	}
	other := strings.TrimPrefix(nodes[1].AdminURL, "http://")

	b := open(t, nodes[0].AdminURL)
	b.shows("#uptime", "2 nodes")
	b.shows(".health", other+": 1 of 4 events")
	b.photograph("nodes")
	for _, page := range []struct{ title, selector, want string }{
		{"Catalog", ".names td.number", "5\n"},
		{"Pipeline", ".sources .tally", "5 stored"},
		{"Fetch", `[data-key="All nodes"] td`, "files\n2\n2\n"},
		{"Live", `[data-key="All nodes"] td`, "scores\n2\n"},
		{"Carve", `[data-key="All nodes"] td`, "page\n2\n2\n0%\n2\n"},
	} {
		b.visit(page.title)
		b.shows(page.selector, page.want)
		b.assertFitsAPhone()
	}
	b.follow(".node:last-child summary")
	b.shows(".node:last-child .differences", "2")
	assert.Equal(t, 1, b.count(".differences"))
	b.photograph("nodes-carve")

	b.visit("Events")
	b.shows("#stored .who", "user-1\nuser-1\nuser-1\nuser-0\nuser-0")
	b.shows("#rejected .who", "wrong-1\nwrong-0")
	b.follow("#stored summary")
	b.follow("#stored [open] a")
	b.shows(".heading", "Show the latest events")
	b.shows("#stored .who", "user-1")
	assert.Equal(t, 1, b.count("#stored details"))

	nodes[1].Signal(syscall.SIGSTOP)
	t.Cleanup(func() { nodes[1].Signal(syscall.SIGCONT) })
	b.do(chromedp.Navigate(nodes[0].AdminURL + "/#overview"))
	b.shows(".health", other+" did not answer")
	b.shows("#uptime", "1 of 2 nodes")
	assert.Empty(t, b.text("#connection"), "the node that answers is not blamed")
	nodes[1].Kill()
	for _, title := range []string{"Events", "Catalog", "Pipeline", "Fetch", "Live", "Carve"} {
		b.visit(title)
		b.shows(".health", other+" did not answer")
	}
}
