//go:build integration

package http2_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

const uploadSize = 8 << 20

func TestEachClientUploads8MiBAndDownloads10MB(t *testing.T) {
	n := newNode(t, "").start(t)
	var ids []string
	run := func(name string, test func(t *testing.T, batch string)) {
		ids = append(ids, name)
		t.Run(name, func(t *testing.T) { test(t, batchOf(uploadSize, name)) })
	}

	run("Go", func(t *testing.T, batch string) { n.transfer(t, n.client(t), n.URL, batch) })
	run("HAProxy", func(t *testing.T, batch string) {
		url := n.behindHAProxy(t)
		n.transfer(t, &http.Client{Transport: &http.Transport{DisableCompression: true}}, url, batch)
	})
	run("curl", func(t *testing.T, batch string) {
		curl := func(args ...string) string {
			return testbed.Command{Args: append([]string{testbed.Tool(t, "curl"), "-sS", "--noproxy", "*", "--cacert", n.cert.CertFile, "-w", " %{http_version} %{http_code}"}, args...)}.Output(t)
		}
		file := testbed.WriteFile(t, t.TempDir(), "batch.json", batch)
		assert.Contains(t, curl("--data-binary", "@"+file, n.URL+"/v1/batch"), "} 2 200")
		assert.True(t, curl(n.URL+largePath) == n.large+" 2 200")
	})
	run("Node", func(t *testing.T, batch string) {
		file := testbed.WriteFile(t, t.TempDir(), "batch.json", batch)
		args := []string{testbed.Tool(t, "node"), testbed.Path("integration/http2/testdata/client.mjs"), n.URL, n.cert.CertFile, file, largePath}
		assert.Regexp(t, fmt.Sprintf(`"success":true.* %d\n`, len(n.large)), testbed.Command{Args: args}.Output(t))
	})
	run("Chromium", func(t *testing.T, batch string) { n.browse(t, batch) })

	require.Zero(t, n.Stop())
	assert.Equal(t, ids, testbed.MessageIDs(n.Archived()))
}

func (n *node) transfer(t *testing.T, client *http.Client, url, batch string) {
	upload, err := client.Post(url+"/v1/batch", "application/json", strings.NewReader(batch))
	require.NoError(t, err)
	defer upload.Body.Close()
	assert.Equal(t, http.StatusOK, upload.StatusCode)

	download, err := client.Get(url + largePath)
	require.NoError(t, err)
	defer download.Body.Close()
	document, err := io.ReadAll(download.Body)
	require.NoError(t, err)
	assert.True(t, string(document) == n.large)
}

// behindHAProxy returns the URL of a proxy that speaks only HTTP/2 to the node.
func (n *node) behindHAProxy(t *testing.T) string {
	address, dir := testbed.FreeAddress(t), t.TempDir()
	settings := fmt.Sprintf(`defaults
  mode http
  timeout connect 90s
  timeout client 90s
  timeout server 90s
listen hotpath
  bind %s
  http-reuse always
  server node %s ssl ca-file %s alpn h2 proto h2
`, address, n.Address, n.cert.CertFile)
	testbed.Command{Args: []string{testbed.Tool(t, "haproxy"), "-db", "-n", "200", "-f", testbed.WriteFile(t, dir, "haproxy.cfg", settings)}}.Serve(t, address)
	return "http://" + address
}

// browse also holds more streams than a browser would over HTTP/1.1, and updates them all.
func (n *node) browse(t *testing.T, batch string) {
	ctx := browser.Start(t, chromedp.IgnoreCertErrors)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(n.URL+"/ping")))
	script := fmt.Sprintf(`
		window.seen = {};
		for (let i = 0; i < 20; i++) {
			new EventSource('%[1]s/events').addEventListener('snapshot', (event) => { seen[i] = JSON.parse(event.data).version; });
		}
		const batch = %[3]q;
		fetch('/v1/batch', {method: 'POST', body: batch.padStart(%[4]d)}).then((reply) => { window.uploaded = reply.status; });
		fetch('%[2]s').then((reply) => reply.text()).then((text) => { window.downloaded = text.length; });
		performance.getEntriesByType('navigation')[0].nextHopProtocol`,
		smallPath, largePath, strings.ReplaceAll(batch, " ", ""), len(batch))
	protocol, err := chromedp.Run(ctx, chromedp.Evaluate[string](script))
	require.NoError(t, err)
	assert.Equal(t, "h2", protocol)

	holds := func(condition string) {
		testbed.WaitFor(t, condition, func() bool {
			held, err := chromedp.Run(ctx, chromedp.Evaluate[bool](condition))
			require.NoError(t, err)
			return held
		})
	}
	holds(fmt.Sprintf("window.uploaded === 200 && window.downloaded === %d", len(n.large)))
	n.publish(t, 2)
	holds("Object.values(seen).filter((version) => version === 2).length === 20")
}
