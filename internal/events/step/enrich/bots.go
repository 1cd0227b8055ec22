package enrich

import (
	"slices"
	"strings"
	"sync"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
)

// Bots is the action `bots`: tag or discard.
type Bots string

// Build implements step.Action.
func (b *Bots) Build(at config.Place, _ *step.Scope) step.Step {
	config.OneOf(at, *b, "tag", "discard")
	return botFinder{agents: sharedAgents(), discards: *b == "discard"}
}

type botFinder struct {
	agents   *agentCache
	discards bool
}

// Apply implements step.Step.
func (b botFinder) Apply(e *step.Event) step.Verdict {
	text := e.Text("context", "userAgent")
	if len(text) == 0 || !b.agents.get(text).isBot || !isFromBrowser(e) {
		return step.Pass
	}
	if b.discards {
		return step.Discarded
	}
	fill(e, "bot", []byte("true"))
	return step.Pass
}

// browserLibraries are in the names of Segment's, RudderStack's and Jitsu's SDKs for browsers.
var browserLibraries = []string{"analytics.js", "analytics-next", "rudderlabs javascript sdk", "@jitsu/js"}

// isFromBrowser is false for a server's SDK even if that passes on a bot's agent: what a server records has happened.
func isFromBrowser(e *step.Event) bool {
	if channel := string(e.Text("channel")); channel == "server" || channel == "mobile" {
		return false
	}
	if string(e.Text("context", "library", "env")) == "node" { // Jitsu has one library for both.
		return false
	}
	if library := e.Text("context", "library", "name"); len(library) > 0 {
		name := strings.ToLower(string(library))
		return slices.ContainsFunc(browserLibraries, func(part string) bool { return strings.Contains(name, part) })
	}
	// A pixel or a page's own fetch names no library. An app names itself, or its kind of device.
	device := strings.ToLower(string(e.Text("context", "device", "type")))
	return lacks(e, "app") && lacks(e, "library") && slices.Contains([]string{"", "desktop", "mobile", "tablet"}, device)
}

// botWords are in the agents of crawlers, previewers, monitors and driven browsers, and in no person's.
// HTTP clients such as curl and okhttp are left out, since servers and phones use them.
var botWords = []string{
	"crawl", "spider", "slurp", "scrap", "archiver", "http://", "https://",
	"headless", "phantomjs", "jsdom", "prerender", "cypress", "selenium", "playwright", "puppeteer",
	"lighthouse", "page speed", "ptst/", "gtmetrix", "pingdom", "uptime", "statuscake", "site24x7", "checkly", "synthetic",
	"googleother", "google-inspectiontool", "google-read-aloud", "google-safety", "google favicon", "mediapartners-google",
	"web preview", "uripreview", "adbeat", "bingpreview", "facebookexternalhit", "meta-external", "chatgpt-user", "claude-user", "perplexity-user",
}

// botWordsByStart lets one pass over an agent find any of them.
var botWordsByStart = sync.OnceValue(func() *[1 << 10][]string {
	table := new([1 << 10][]string)
	for _, word := range botWords {
		table[startOf(word)] = append(table[startOf(word)], word)
	}
	return table
})

// startOf stands for the first two letters.
func startOf(text string) int { return int(text[0]&31)<<5 | int(text[1]&31) }

func namesBot(agent string) bool {
	agent = strings.ToLower(agent)
	// What follows the system's name is the phone's, which may be any word.
	before, model, _ := strings.Cut(agent, "; android")
	_, after, _ := strings.Cut(model, ")")
	return hasBotWord(before) || hasBotWord(after)
}

func hasBotWord(text string) bool {
	table := botWordsByStart()
	for rest := text; len(rest) >= 2; rest = rest[1:] {
		for _, word := range table[startOf(rest)] {
			if strings.HasPrefix(rest, word) {
				return true
			}
		}
	}
	return hasWordEndingInBot(text)
}

func hasWordEndingInBot(text string) bool {
	for {
		before, after, found := strings.Cut(text, "bot")
		if !found {
			return false
		}
		endsWord := after == "" || after[0] < 'a' || after[0] > 'z'
		if endsWord && !strings.HasSuffix(before, "cu") { // Cubot makes phones.
			return true
		}
		text = after
	}
}
