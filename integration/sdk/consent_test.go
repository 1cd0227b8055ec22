//go:build integration

package sdk_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

const consentPage = browser.ImportMap + `
<script>%s</script>
<button id="reject">Reject</button> <button id="partly">Only analytics</button>
<script type="module">
  import { createWrapper } from '@segment/analytics-consent-tools';
  const choice = new Promise((choose) => {
    reject.onclick = () => choose({Advertising: false, Analytics: false});
    partly.onclick = () => choose({Advertising: false, Analytics: true});
  });
  const withConsent = createWrapper({shouldLoadSegment: () => choice, getCategories: () => choice});
  withConsent(window.analytics).load('test-key');
  window.analytics.track('Viewed');
  document.body.insertAdjacentHTML('beforeend', '<p id="asking">May we?');
</script>`

func TestSegmentsConsentWrapper(t *testing.T) {
	t.Parallel()
	visit := func(t *testing.T, button string) (h *testbed.Hotpath, v *visit, cookies string) {
		h = testbed.StartHotpath(t, testbed.WriteCert(t, t.TempDir()).Settings()+oneSource+`
  browser_sdk: `+testbed.Path("node_modules/@segment/analytics-next")+`
  sinks:
    - {name: stats, url: "file://stats", filter: {consent: [Analytics]}}
    - {name: ads, url: "file://ads", filter: {consent: [Advertising]}}`)
		const printSnippet = `console.log(require('@segment/snippet').min({host: process.argv[1], apiKey: 'test-key', load: false, page: false}))`
		snippet := testbed.Command{Dir: testbed.Path("."), Args: []string{testbed.Tool(t, "node"), "-e", printSnippet, h.Address}}.Output(t)
		v = startVisit(t, fmt.Sprintf(consentPage, snippet), "")
		v.do(chromedp.WaitVisible("#asking"), chromedp.Click(button))
		// By the end of these the SDK has loaded, and has sent whatever it is going to.
		v.evaluate(`(async () => {
		  while (!window.analytics.initialized) await new Promise((again) => setTimeout(again, 20));
		  await window.analytics.identify('u1');
		  await window.analytics.track('Bought');
		})()`)
		cookies, err := chromedp.Run(v.ctx, chromedp.Evaluate[string](`document.cookie + Object.keys(localStorage).filter((key) => key.startsWith('ajs'))`))
		require.NoError(t, err)
		return h, v, cookies
	}
	received := func(t *testing.T, h *testbed.Hotpath) (stats, ads int) {
		require.Zero(t, h.Stop())
		return len(testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, "stats"))), len(testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, "ads")))
	}

	t.Run("Reject sends nothing and sets no cookie", func(t *testing.T) {
		h, v, cookies := visit(t, "#reject")
		assert.Empty(t, cookies)
		for _, path := range v.requireOnly(h.Address) {
			assert.Regexp(t, `\.js$|/settings$`, path)
		}
		assert.Zero(t, h.Metric("hotpath_ingest_events_total"))
	})
	t.Run("a partial yes reaches only its sinks", func(t *testing.T) {
		h, v, cookies := visit(t, "#partly")
		waitForStored(h, 3)
		assert.Contains(t, cookies, "ajs_user_id")
		v.requireOnly(h.Address)
		stats, ads := received(t, h)
		assert.Equal(t, []int{3, 0}, []int{stats, ads})
	})
}
