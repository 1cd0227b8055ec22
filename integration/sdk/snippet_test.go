//go:build integration

package sdk_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

const oneSource = "ingest:\n  sources: [{name: web, write_key: test-key}]\n"

// A visit is Chromium on an HTTPS site whose origin is not Hotpath's.
type visit struct {
	t   *testing.T
	ctx context.Context
	// host is the site's.
	host string

	mu        sync.Mutex
	requested []*url.URL
}

// startVisit opens a page that has the given HTML. The site also has the npm packages, under /npm/.
func startVisit(t *testing.T, html, query string) *visit {
	site := http.NewServeMux()
	site.HandleFunc("/npm/", browser.ServeNPM)
	site.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><title>Shop</title>", html)
	})
	site.HandleFunc("/next", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `<!doctype html><p id="arrived">Next`) })
	server := httptest.NewTLSServer(site)
	t.Cleanup(server.Close)

	v := &visit{t: t, ctx: browser.Start(t, chromedp.IgnoreCertErrors), host: "localhost:" + testbed.Port(server.Listener.Addr().String())}
	require.NoError(t, chromedp.Listen(v.ctx, v.noteRequest))
	v.do(chromedp.Navigate("https://" + v.host + "/" + query))
	return v
}

func (v *visit) noteRequest(event any) {
	sent, ok := event.(*network.EventRequestWillBeSent)
	if !ok {
		return
	}
	address, err := url.Parse(sent.Request.URL)
	if assert.NoError(v.t, err) && address.Host != "" {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.requested = append(v.requested, address)
	}
}

func (v *visit) do(steps ...chromedp.Action[chromedp.Void]) {
	v.t.Helper()
	require.NoError(v.t, chromedp.Do(v.ctx, steps...))
}

func (v *visit) evaluate(script string) {
	v.t.Helper()
	v.do(chromedp.Evaluate[chromedp.Void](script, chromedp.EvalAwaitPromise))
}

// requireOnly checks that the page has asked no host but its own and this one, and returns the
// paths that it asked of this one.
func (v *visit) requireOnly(host string) (paths []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	origins := map[string]bool{}
	for _, address := range v.requested {
		origins[address.Scheme+"://"+address.Host] = true
		if address.Host == host {
			paths = append(paths, address.Path)
		}
	}
	require.ElementsMatch(v.t, []string{"https://" + v.host, "https://" + host}, slices.Collect(maps.Keys(origins)))
	return paths
}

func waitForStored(h *testbed.Hotpath, count int) {
	h.WaitFor(fmt.Sprint(count, " events"), func() bool { return h.Metric(`hotpath_ingest_events_total{outcome="stored"`) >= float64(count) })
}

// summaries stops the server, and returns the type, name, user and address of each event.
func summaries(t *testing.T, h *testbed.Hotpath) (all []string) {
	require.Zero(t, h.Stop())
	for _, line := range h.Archived() {
		fields := gjson.GetMany(line, "type", "event", "userId", "context.ip")
		all = append(all, fmt.Sprintf("%s/%s/%s/%s", fields[0], fields[1], fields[2], fields[3]))
	}
	return all
}

// endTLS stands in front of h as Heroku's router does. h does not trust it.
func endTLS(t *testing.T, h *testbed.Hotpath, wrap func(http.Handler) http.Handler) *httptest.Server {
	front := httptest.NewTLSServer(wrap(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", h.Address
		r.SetXForwarded()
	}}))
	t.Cleanup(front.Close)
	return front
}

func TestTheStockSnippetNeedsOnlyAnotherHost(t *testing.T) {
	t.Parallel()
	folder := testbed.Path("node_modules/@segment/analytics-next")
	t.Run("over our own TLS, from the tarball", func(t *testing.T) {
		dir := t.TempDir()
		testbed.Command{Dir: dir, Args: []string{testbed.Tool(t, "npm"), "pack", "--offline", "--ignore-scripts", "--no-update-notifier", "--silent", folder}}.Output(t)
		tarballs, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
		require.Len(t, tarballs, 1)
		h := testbed.StartHotpath(t, testbed.WriteCert(t, dir).Settings()+oneSource+"  browser_sdk: "+tarballs[0])
		useSnippet(t, h, h.Address)
	})
	t.Run("behind a proxy that ends TLS, from the folder", func(t *testing.T) {
		h := testbed.StartHotpath(t, oneSource+"  browser_sdk: "+folder)
		front := endTLS(t, h, func(proxy http.Handler) http.Handler { return proxy })
		useSnippet(t, h, front.Listener.Addr().String())
	})
}

// useSnippet takes a host that may have a path behind it.
func useSnippet(t *testing.T, h *testbed.Hotpath, host string) {
	const printSnippet = `console.log(require('@segment/snippet').min({host: process.argv[1], apiKey: 'test-key'}))`
	snippet := testbed.Command{Dir: testbed.Path("."), Args: []string{testbed.Tool(t, "node"), "-e", printSnippet, host}}.Output(t)
	v := startVisit(t, "<script>"+snippet+`</script><a id="link" href="/next">Next</a>`, "?ajs_uid=from-link")
	waitForStored(h, 2)

	v.evaluate(`(async () => {
	  await new Promise((ready) => analytics.ready(ready));
	  await analytics.track('Counted');
	  await analytics.identify('u1', {plan: 'pro'});
	  await analytics.trackLink(document.getElementById('link'), 'Clicked');
	  const beacon = new Blob(['{"userId":"u1","event":"Beacon"}'], {type: 'application/json'});
	  navigator.sendBeacon('https://` + host + `/v1/t?writeKey=test-key', beacon);
	})()`)
	waitForStored(h, 5)
	v.evaluate(`analytics.timeout(3000), undefined`) // How long a link waits for its event, on a busy machine.
	v.do(chromedp.Click("#link"))
	waitForStored(h, 6)

	host, _, _ = strings.Cut(host, "/")
	paths := strings.Join(v.requireOnly(host), " ")
	assert.Contains(t, paths, "/analytics-next/bundles/auto-track.")
	assert.Contains(t, paths, "/analytics-next/bundles/queryString.")
	assert.ElementsMatch(t, []string{
		"identify//from-link/127.0.0.1", "page//from-link/127.0.0.1", "track/Counted/from-link/127.0.0.1",
		"identify//u1/127.0.0.1", "track/Beacon/u1/127.0.0.1", "track/Clicked/u1/127.0.0.1",
	}, summaries(t, h))
}

func TestRudderStacksBrowserSDK(t *testing.T) {
	t.Parallel()
	const page = `<script src="/npm/@rudderstack/analytics-js/dist/npm/modern/bundled/umd/index.js"></script><script>
	  const analytics = new rudderanalytics.RudderAnalytics();
	  analytics.load('test-key', %[1]q, {configUrl: %[1]q, %s});
	  analytics.identify('u1', {plan: 'pro'});
	  analytics.page();
	  analytics.track('Counted');
	</script>`
	for name, c := range map[string]struct{ options, path string }{
		"without beacons": {"", "/v1/track"},
		"with beacons":    {"useBeacon: true, beaconQueueOptions: {maxItems: 3, flushQueueInterval: 200}", "/beacon/v1/batch"},
	} {
		t.Run(name, func(t *testing.T) {
			h := testbed.StartHotpath(t, testbed.WriteCert(t, t.TempDir()).Settings()+oneSource)
			v := startVisit(t, fmt.Sprintf(page, h.URL, c.options), "")
			waitForStored(h, 3)
			v.evaluate("undefined") // The browser's reports of its requests come before this answer.
			assert.Contains(t, v.requireOnly(h.Address), c.path)
			assert.ElementsMatch(t, []string{"identify//u1/127.0.0.1", "page//u1/127.0.0.1", "track/Counted/u1/127.0.0.1"}, summaries(t, h))
		})
	}
}

func TestTheSnippetUnderAPathPrefix(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"X-Forwarded-Prefix", "public_url"} {
		t.Run(way, func(t *testing.T) {
			settings := oneSource + "  browser_sdk: " + testbed.Path("node_modules/@segment/analytics-next")
			h := testbed.StartHotpath(t, settings)
			front := endTLS(t, h, func(proxy http.Handler) http.Handler {
				return http.StripPrefix("/t", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if way == "X-Forwarded-Prefix" {
						r.Header.Set(way, "/t")
					}
					proxy.ServeHTTP(w, r)
				}))
			})
			if way == "public_url" {
				h.Configure(settings + "\n  public_url: " + front.URL + "/t/")
				h.CLI("reload").Output(t)
			}
			useSnippet(t, h, front.Listener.Addr().String()+"/t")
		})
	}
}
