package enrich

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/enrich/geotest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

const (
	chrome    = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36"
	googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
	webKit    = " AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0"
)

func build(action step.Action, scope step.Scope) (step.Chain, error) {
	doc := config.New("hotpath.yaml", "", nil)
	return step.Of(&step.Named{Action: action.Build(doc.Root(), &scope)}), doc.Err()
}

func mustBuild(t testing.TB, action step.Action) step.Chain {
	chain, err := build(action, step.Scope{})
	require.NoError(t, err)
	return chain
}

// run returns the context that the chain leaves to a page with the given one, and why it failed.
func run(chain step.Chain, context string) (_, failure string) {
	e := step.Event{Trace: func(n step.Note) { failure += n.Reason }}
	e.Reset([]byte(`{"type":"page","userId":"u","context":`+context+`,"messageId":"m","receivedAt":"2026-01-01T00:00:00.000Z","sourceName":"web"}`), 0)
	if chain.Run(&e) == step.Discarded {
		return "discarded", failure
	}
	return gjson.GetBytes(e.Line, "context").Raw, failure
}

func withAgent(agent, more string) string {
	quoted, _ := json.Marshal(agent)
	return `{"userAgent":` + string(quoted) + more + "}"
}

func TestUserAgentNamesTheBrowserTheSystemAndTheDevice(t *testing.T) {
	chain := mustBuild(t, new(UserAgent))
	for agent, want := range map[string]string{
		chrome: `,"browser":{"name":"Chrome","version":"126.0.0.0"},"os":{"name":"Windows","version":"10.0"},"device":{"type":"desktop"}`,
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1": `,"browser":{"name":"Safari","version":"17.5"},"os":{"name":"iOS","version":"17.5"},"device":{"type":"mobile","model":"iPhone"}`,
		"Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0":                                                                  `,"browser":{"name":"Firefox","version":"127.0"},"os":{"name":"Linux"},"device":{"type":"desktop"}`,
		"Mozilla/5.0 (Linux; Android 14; SM-X710)" + webKit + " Safari/537.36":                                                                    `,"browser":{"name":"Chrome","version":"126.0.0.0"},"os":{"name":"Android","version":"14"},"device":{"type":"tablet","model":"SM-X710"}`,
		"analytics-node/3.1.0": "",
		"":                     "",
	} {
		got, _ := run(chain, withAgent(agent, ""))
		assert.Equal(t, withAgent(agent, want), got)
	}
}

func TestUserAgentKeepsWhatTheSenderSaid(t *testing.T) {
	got, _ := run(mustBuild(t, new(UserAgent)), withAgent(chrome, `,"os":{"name":"","version":""},"device":{"id":"d"},"browser":"own"`))
	assert.Equal(t, withAgent(chrome, `,"os":{"name":"Windows","version":"10.0"},"device":{"id":"d"},"browser":"own"`), got)
}

func TestAMadeUpAgentAddsLittleAndAlwaysTheSame(t *testing.T) {
	chain := step.Join(mustBuild(t, new(UserAgent)), mustBuild(t, new(Bots("tag"))))
	pieces := rapid.SampledFrom([]string{"Mozilla/5.0", " ", "(", ")", ";", "/", ":", "[", "Android", "iPhone", "OS ", "1", "Chrome/", "Safari/", "http://", `"`, "é", "bot", strings.Repeat("x", 300)})
	rapid.Check(t, func(t *rapid.T) {
		context := withAgent(strings.Join(rapid.SliceOf(pieces).Draw(t, "agent"), ""), "")
		first, failure := run(chain, context)
		second, _ := run(chain, context)
		assert.True(t, json.Valid([]byte(first)))
		assert.Empty(t, failure)
		assert.Less(t, len(first), len(context)+500)
		assert.Equal(t, first, second)
	})
}

func TestOnlyBrowsersAreTakenForBots(t *testing.T) {
	tag, discard := mustBuild(t, new(Bots("tag"))), mustBuild(t, new(Bots("discard")))
	library := func(name string) string { return fmt.Sprintf(`,"library":{"name":%q}`, name) }
	for context, isBot := range map[string]bool{
		withAgent(googlebot, library("analytics.js")):                                                     true,
		withAgent(googlebot, library("RudderLabs JavaScript SDK")):                                        true,
		withAgent(googlebot, ""):                                                                          true,
		withAgent(strings.Replace(chrome, "Chrome", "HeadlessChrome", 1), ""):                             true,
		withAgent("Mozilla/5.0 (Linux; Android 7.0;)"+webKit+" Safari/537.36 (compatible; PetalBot)", ""): true,
		withAgent(chrome, library("analytics.js")):                                                        false,
		withAgent("Mozilla/5.0 (Linux; Android 9; M bot 60)"+webKit+" Mobile Safari/537.36", ""):          false,
		withAgent(chrome+" Instagram 300.0 Android (30/11; 320dpi; CUBOT; X50)", ""):                      false,
		withAgent(googlebot, library("@segment/analytics-node")):                                          false,
		withAgent(googlebot, `,"library":{"name":"@jitsu/js","env":"node"}`):                              false,
		withAgent(googlebot, `,"library":{"name":"@jitsu/js","env":"browser"}`):                           true,
		withAgent(googlebot, library("analytics-python")):                                                 false,
		withAgent("Tweetbot/7 CFNetwork/1494 Darwin/23.4.0", library("analytics-swift")):                  false,
		withAgent("Tweetbot/7 CFNetwork/1494 Darwin/23.4.0", `,"device":{"type":"ios"}`):                  false,
		withAgent("Chatbot/1", `,"app":{"name":"Chatbot"}`):                                               false,
		withAgent("okhttp/4.12.0", ""):                                                                    false,
		withAgent("curl/8.5.0", ""):                                                                       false,
		`"text"`:                                                                                          false,
	} {
		tagged, _ := run(tag, context)
		left, _ := run(discard, context)
		assert.Equal(t, isBot, gjson.Get(tagged, "bot").Raw == "true", context)
		assert.Equal(t, isBot, left == "discarded", context)
	}
}

func TestCampaignReadsThePagesQuery(t *testing.T) {
	chain := mustBuild(t, new(Campaign))
	for context, want := range map[string]string{
		`{"page":{"url":"https://a.example/?x=1&utm_source=news+letter&utm_campaign=%C3%A9t%C3%A9&utm_medium=#top"}}`: `{"source":"news letter","name":"été"}`,
		`{"page":{"url":"https://a.example/#/shop?utm_term=50%+off;now\u0026amp;utm_id=7"},"campaign":{}}`:            `{"term":"50% off;now","id":"7"}`,
		`{"page":{"url":"https://a.example/","search":"?utm_content=%22%FF"}}`:                                        "{\"content\":\"\\\"\ufffd\"}",
		`{"page":{"url":"https://a.example/?utm_source=b"},"campaign":{"name":"own"}}`:                                `{"name":"own"}`,
		`{"page":{"url":"https://a.example/?not_utm_source=b","referrer":"https://b.example/?utm_source=c"}}`:         "",
	} {
		got, _ := run(chain, context)
		assert.Equal(t, want, gjson.Get(got, "campaign").Raw, context)
	}
}

func TestGeoIPFollowsItsFileAndOutlivesABrokenOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		chain := mustBuild(t, new(GeoIP(testbed.WriteFile(t, dir, "geo.mmdb", geotest.Database(t, "London")))))
		got, _ := run(chain, `{"ip":"::ffff:`+geotest.Address+`"}`)
		assert.Equal(t, `{"city":"London","region":"England","country":"United Kingdom","countryCode":"GB","latitude":51.5,"longitude":0}`, gjson.Get(got, "location").Raw)
		for _, context := range []string{`{"ip":"203.0.113.10"}`, `{"ip":"2001:db8::1"}`, `{"ip":7}`, `{"ip":"` + geotest.Address + `","location":{"city":"Own"}}`} {
			got, failure := run(chain, context)
			assert.Equal(t, context, got+failure)
		}

		expect := func(city string, fails bool) {
			time.Sleep(2 * lookEvery)
			got, failure := run(chain, `{"ip":"`+geotest.Address+`"}`)
			assert.Equal(t, city, gjson.Get(got, "location.city").Str)
			assert.Equal(t, fails, failure != "")
		}
		testbed.WriteFile(t, dir, "geo.mmdb", "cut short")
		expect("London", true)
		require.NoError(t, os.Remove(filepath.Join(dir, "geo.mmdb")))
		expect("London", true)
		testbed.WriteFile(t, dir, "geo.mmdb", geotest.Database(t, "Leeds"))
		expect("Leeds", false)
	})
}

func TestMistakesAreNamed(t *testing.T) {
	_, err := build(new(GeoIP(testbed.WriteFile(t, t.TempDir(), "geo.tar.gz", "packed"))), step.Scope{})
	assert.ErrorContains(t, err, "not an unpacked .mmdb file")
	_, err = build(new(GeoIP("geo.mmdb")), step.Scope{AtSink: true})
	assert.ErrorContains(t, err, "not for a sink")
	_, err = build(new(Bots("true")), step.Scope{})
	assert.ErrorContains(t, err, `"tag" "discard"`)
}

func BenchmarkUserAgentCampaignAndBots(b *testing.B) {
	chain := step.Join(mustBuild(b, new(UserAgent)), mustBuild(b, new(Campaign)), mustBuild(b, new(Bots("tag"))))
	for name, distinct := range map[string]int{"known": 2000, "new": 200_000} {
		lines := testbed.MixedEvents(distinct, "")
		b.Run(name, func(b *testing.B) {
			var e step.Event
			var line []byte
			for i := 0; b.Loop(); i++ {
				line = append(line[:0], lines[i%distinct]...)
				e.Reset(line, 0)
				chain.Run(&e)
			}
		})
	}
}
