//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func sendMany(h *testbed.Hotpath, user string, count int) {
	for count > 0 {
		batch := make([]string, min(count, 2000))
		for i := range batch {
			batch[i] = fmt.Sprintf(`{"type":"track","userId":%q,"event":"Filler"}`, user)
		}
		h.Send(batch...)
		count -= len(batch)
	}
}

func (b *tab) count(selector string) int {
	return eval[int](b, "document.querySelectorAll(%q).length", selector)
}

func TestAnOldEventIsFoundAndItsAddressKeepsWorking(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	b := open(t, h.AdminURL)
	b.shows("#first-event", "curl "+h.URL+"/v1/track")
	b.photograph("empty")
	testbed.Command{Args: []string{"sh", "-c", b.text("#first-event")}}.Output(t)
	sendMany(h, "others", 40_000)

	b.visit("Events")
	b.shows("#searched", "Searched 200 events, back to")
	assert.Zero(t, b.count("#first-event"))
	b.press("#searched button", "\r")
	b.shows("#searched", "Searched 400 events")
	assert.Equal(t, 400, b.count("#stored details"))

	b.press("input[name=user]", " u1 ")
	b.shows("#stored", "Signed Up")
	b.shows("#searched", "Searched 40,001 events")
	b.shows("#searched", "all that the spool keeps")
	assert.Equal(t, "#events?user=u1", eval[string](b, "location.hash"))
	assert.Regexp(t, `^\d+ \w+,? .*\d\d:\d\d:\d\d \S+$`, b.text("#stored time"), "a date, a time and a zone")

	b.press("#stored summary", "\r")
	b.shows("#stored pre", "Signed Up")
	b.photograph("found")
	eval[bool](b, "(addEventListener('copy', () => { window.copied = String(getSelection()) }), true)")
	b.press("#stored .actions button", "\r")
	assert.JSONEq(t, b.text("#stored pre"), eval[string](b, "window.copied"))

	b.assertFitsAPhone()
	assert.True(t, eval[bool](b, `['.who', '.source'].every((s) => document.querySelector('#stored ' + s).offsetWidth > 0)`), "a phone shows the user and the source")

	link := eval[string](b, "document.querySelector('#stored a').href")
	h.Stop()
	h.Start()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	b.shows("#stored", "Signed Up")
	assert.Equal(t, 1, b.count("#stored details"))

	other := testbed.StartHotpath(t, "")
	sendMany(other, "stranger", 1)
	b.do(chromedp.Navigate(strings.Replace(link, h.AdminURL, other.AdminURL, 1)))
	b.shows("#stored", "does not have that event")
}

func TestAListHoldsStillAndDropsNothing(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	sendMany(h, "early", 50)
	b := open(t, h.AdminURL+"/#events")
	b.shows("#stored", "early")

	b.press("button.skip", "\r")
	assert.Equal(t, "end", eval[string](b, "document.activeElement.className"))

	eval[int](b, "document.getElementById('stored').scrollTop = 300")
	b.shows(".heading", "held")
	sendMany(h, "rare", 1)
	sendMany(h, "late", 450)
	testbed.Do(t, http.MethodPost, "http://key:@"+h.Address+"/v1/track", `{"userId":"cy"}`)
	b.shows("#rejected", "cy")
	assert.Equal(t, 50, b.count("#stored details"))
	assert.Equal(t, 300, eval[int](b, "document.getElementById('stored').scrollTop"))

	eval[int](b, "document.getElementById('stored').scrollTop = 0")
	b.shows("#stored", "rare")
	assert.Equal(t, 501, b.count("#stored details"))
}

func TestALongRejectedEventIsFoundAfterARestart(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	body := `{"properties":{"text":"` + strings.Repeat("x", 40_000) + `"},"name":"Essay Saved","userId":"dee"}`
	h.Send(`{"type":"essay",`+body[1:], `{"type":"track","userId":"other"}`)
	h.Stop()
	h.Start()

	b := open(t, h.AdminURL+"/#events?user=dee&name=Essay+Saved")
	b.shows("#rejected .what", "Essay Saved")
	assert.Equal(t, "dee", b.text("#rejected .who"))
	b.press("#rejected summary", "\r")
	b.shows("#rejected", "Cut short: this is the first 2 KiB of 39.1 KiB")
	require.Equal(t, 1, b.count("#rejected details"))
}
