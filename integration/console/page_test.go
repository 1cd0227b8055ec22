//go:build integration

package console_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
	"hotpath/internal/testbed/browser"
)

// A tab is the console in Chromium. A script error or a breach of the page's policy fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

const collectFaults = `window.faults = [];
	for (const kind of ['error', 'unhandledrejection', 'securitypolicyviolation'])
		addEventListener(kind, (e) => faults.push(kind + ': ' + (e.message ?? e.reason?.stack ?? e.violatedDirective)))`

func open(t *testing.T, url string) *tab {
	b := &tab{t, browser.Start(t)}
	b.do(chromedp.EmulateViewport(1200, 800))
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: collectFaults})
	require.NoError(t, err)
	b.do(chromedp.Navigate(url))
	// A page whose address has a password loads again without it.
	testbed.WaitFor(t, "the page to settle", func() bool {
		isDrawn, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.querySelector('h1') !== null"))
		return err == nil && isDrawn
	})
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	require.NoError(b.t, err)
	return value
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	require.Empty(b.t, eval[[]string](b, "faults"))
	return eval[string](b, "[...document.querySelectorAll(%q)].map((e) => e.textContent).join('\\n')", selector)
}

func (b *tab) shows(selector, want string) {
	b.t.Helper()
	testbed.WaitFor(b.t, fmt.Sprintf("%s to show %q", selector, want), func() bool { return strings.Contains(b.text(selector), want) })
}

// press focuses an element, and types keys there.
func (b *tab) press(selector, keys string) {
	b.t.Helper()
	require.True(b.t, eval[bool](b, "(e => (e.focus(), e === document.activeElement))(document.querySelector(%q))", selector), "%s takes the focus", selector)
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) visit(title string) {
	b.t.Helper()
	b.shows("nav a", title)
	b.press(fmt.Sprintf(`nav a[href="#%s"]`, strings.ToLower(title)), "\r")
	b.shows("h1", title)
}

// follow presses Enter on a link or a button, once it is there.
func (b *tab) follow(selector string) {
	b.t.Helper()
	testbed.WaitFor(b.t, selector, func() bool { return b.count(selector) > 0 })
	b.press(selector, "\r")
}

// copied presses a Copy button, and returns what the page has put on the clipboard.
func (b *tab) copied(list string) string {
	b.t.Helper()
	eval[bool](b, "(addEventListener('copy', (e) => { window.copied = e.defaultPrevented && e.clipboardData.getData('text/plain') }, {once: true}), true)")
	b.follow(list + " [open] .actions button")
	b.shows(list+" [open] .actions button", "Copied")
	return eval[string](b, "window.copied")
}

func (b *tab) background(scheme string) string {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
	return eval[string](b, "getComputedStyle(document.documentElement).backgroundColor")
}

func (b *tab) assertFitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(340, 700))
	assert.LessOrEqual(b.t, eval[int](b, "document.documentElement.scrollWidth"), 340, "%s scrolls sideways", b.text("h1"))
}

// photograph saves the page at a desktop's width and a phone's, if HOTPATH_SCREENSHOTS names a folder.
func (b *tab) photograph(name string) {
	b.t.Helper()
	dir := os.Getenv("HOTPATH_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, width := range []int64{375, 1200} {
		b.do(chromedp.EmulateViewport(width, 800))
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o644))
	}
}
