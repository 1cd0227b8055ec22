//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"slices"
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
	assert.Equal(t, "#events?user=+u1+", eval[string](b, "location.hash"))
	assert.Regexp(t, `^\d+ \w+,? .*\d\d:\d\d:\d\d \S+$`, b.text("#stored time"), "a date, a time and a zone")

	b.press("#stored summary", "\r")
	b.shows("#stored pre", "Signed Up")
	b.photograph("found")
	assert.JSONEq(t, b.text("#stored pre"), b.copied("#stored"))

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

func TestALongListIsNotMadeAgainAndKeepsWhatWasSearchedFor(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	sendMany(h, "early", 6000)
	b := open(t, h.AdminURL+"/#events")
	b.shows("#searched", "Searched 200 events")
	eval[int](b, `setInterval(() => {
		const further = document.querySelector('#searched button');
		if (further?.textContent === 'Search further back' && !window.isFull) further.click();
	}, 10)`)
	b.shows("#searched", "The list is full")
	require.Equal(t, 5000, b.count("#stored details"))
	eval[bool](b, "window.isFull = true")

	sendMany(h, "late", 450)
	testbed.Do(t, http.MethodPost, "http://key:@"+h.Address+"/v1/track", `{"userId":"cy"}`)
	b.shows("#rejected", "cy")
	assert.Equal(t, 5000, b.count("#stored details"))
	assert.Zero(t, eval[int](b, `(() => {
		const create = document.createElement.bind(document);
		let rows = 0;
		document.createElement = (tag) => (rows += tag === 'summary', create(tag));
		dispatchEvent(new Event('redraw'));
		return rows;
	})()`))

	// The page is busy for longer than the server may take, with a request under way.
	eval[bool](b, `(() => {
		new MutationObserver(() => faults.push('the server was blamed')).observe(document.getElementById('connection'), {childList: true});
		dispatchEvent(new Event('refresh'));
		for (const end = performance.now() + 3100; performance.now() < end;);
		return true;
	})()`)
	b.follow(".heading button")
	b.shows("#stored details:first-child", "late")
}

func TestOddTextIsShownFoundAndCopiedAsItIs(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "admin_token: sesame")
	const properties = "{\"10\":\"a\u00a0b\",\"2\":\"\\u00e9\\/\",\"מחיר\":12,\"none\":{}}"
	const broken = "{\"userId\":\"ann\",\r\n\t\"event\":\u00a0\r\n"
	long := strings.Repeat("Long Name ", 300) + "End"
	for _, body := range []string{
		`{"userId":"ann","event":"` + long + `"}`, `{"userId":"bob","event":"Signed Up"}`,
		`{"userId":"ann ","event":"Signed Up ","properties":` + properties + `}`, "\xff\xfe", broken,
	} {
		testbed.Do(t, http.MethodPost, "http://key:@"+h.Address+"/v1/track", body)
	}
	b := open(t, strings.Replace(h.AdminURL, "//", "//admin:sesame@", 1)+"/?token=sesame#events")
	b.follow("#rejected summary")
	assert.Equal(t, broken, b.copied("#rejected"))
	b.follow("#rejected summary")
	b.follow("#rejected details:last-child summary")
	assert.Equal(t, "//4=", b.copied("#rejected"))

	b.follow("#stored summary")
	line := b.copied("#stored")
	assert.Contains(t, line, properties)
	assert.NotContains(t, line, "\n")
	assert.NotContains(t, eval[string](b, "[...document.links].map((a) => a.href).join()"), "sesame")
	assert.True(t, eval[bool](b, `(() => {
		const key = document.querySelector('#stored pre bdi'), value = new Range();
		value.setStart(key.nextSibling, 3);
		value.setEnd(key.nextSibling, 5);
		return String(value) === '12' && key.getBoundingClientRect().right < value.getBoundingClientRect().left;
	})()`), "a value stands to the right of its key")
	b.photograph("odd")
	b.assertFitsAPhone()
	assert.Less(t, eval[int](b, "document.querySelector('#stored details:last-child summary').offsetHeight"), 110)

	testbed.WaitFor(t, "names to be suggested", func() bool { return b.count(`datalist option[value="Signed Up "]`) == 1 })
	b.press("input[name=name]", "Signed Up ")
	testbed.WaitFor(t, "the name with a space", func() bool { return b.text("#stored .what") == "Signed Up␣" })

	b.visit("Catalog")
	b.shows(".names", "Long Name")
	b.assertFitsAPhone()
	assert.Less(t, eval[int](b, "Math.max(...[...document.querySelectorAll('.name')].map((e) => e.offsetHeight))"), 50)
	b.follow(`.names .examples[href*="Long"]`)
	b.shows("#stored .what", long)
}

func TestAFloodOfRejectionsHidesNoOtherSources(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "ingest: {sources: [{name: web, write_key: test-key}, {name: ios, write_key: ios-key}]}")
	testbed.Do(t, http.MethodPost, "http://ios-key:@"+h.Address+"/v1/batch", `{"batch":[{"type":"track","userId":"rare"},{"type":"track","userId":"rare"}]}`)
	h.Send(slices.Repeat([]string{`{"type":"track","userId":"flood"}`}, 1050)...)
	b := open(t, h.AdminURL+"/#events")
	b.shows("#rejected .who", "flood\nrare\nrare")
	b.shows("#rejected-cut", "This shows 100 of 1,000")

	b.press("input[name=user]", "nobody")
	b.shows("#rejected", "Nothing recent matches")
	b.shows("#rejected-cut", "Older ones from web were not searched")

	b.do(chromedp.Navigate(h.AdminURL + "/#events?source=ios"))
	b.shows("#rejected .source", "ios\nios")
	assert.Zero(t, b.count("#rejected-cut"))
}
