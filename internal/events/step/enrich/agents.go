package enrich

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mileusna/useragent"
)

// Anyone can make up user agents, so these bound what each may cost, and what all may hold: about 8 MB.
// No limit depends on time or load, since a sink must make the same of an event whenever it reads it.
const (
	maxAgentLength = 512
	maxPartLength  = 40
	cachedAgents   = 1 << 14
)

// contextKeys are where user_agent puts an agent's parts.
var contextKeys = [...]string{"browser", "os", "device"}

// An agent is what a User-Agent says. It never changes.
type agent struct {
	hash uint64
	// parts are JSON, or nil for what it does not say.
	parts [len(contextKeys)][]byte
	isBot bool
}

// An agentCache takes no lock. An agent has two places in it, and pushes another out if both are taken.
type agentCache struct {
	seed  maphash.Seed
	slots [cachedAgents]atomic.Pointer[agent]
}

var sharedAgents = sync.OnceValue(func() *agentCache { return &agentCache{seed: maphash.MakeSeed()} })

func (c *agentCache) get(text []byte) *agent {
	text = text[:min(len(text), maxAgentLength)]
	hash := maphash.Bytes(c.seed, text)
	var slot *atomic.Pointer[agent]
	for _, index := range [...]uint64{hash, hash >> 32} {
		slot = &c.slots[index%cachedAgents]
		known := slot.Load()
		if known == nil {
			break
		}
		if known.hash == hash {
			return known
		}
	}
	a := parseAgent(string(text))
	a.hash = hash
	slot.Store(a)
	return a
}

func parseAgent(text string) *agent {
	a := &agent{isBot: namesBot(text)}
	parsed := useragent.Parse(text)
	// For want of a browser, the library offers whatever word it finds.
	isBrowser := strings.HasPrefix(text, "Mozilla/") || strings.HasPrefix(text, "Opera/")
	if isBrowser && parsed.Version != "" {
		a.parts[0] = objectOf("name", short(parsed.Name), "version", version(parsed.Version))
	}
	a.parts[1] = objectOf("name", parsed.OS, "version", version(parsed.OSVersion))
	a.parts[2] = objectOf("type", deviceType(&parsed), "model", short(parsed.Device))
	return a
}

func deviceType(parsed *useragent.UserAgent) string {
	// A browser on an Android tablet differs from a phone's only by the missing word.
	isAndroidTablet := parsed.IsAndroid() && strings.Contains(parsed.String, "Safari/") && !strings.Contains(parsed.String, "Mobile")
	switch {
	case parsed.Tablet || isAndroidTablet:
		return "tablet"
	case parsed.Mobile:
		return "mobile"
	case parsed.Desktop:
		return "desktop"
	}
	return ""
}

// short leaves out what is too long to be a name.
func short(text string) string {
	if len(text) > maxPartLength {
		return ""
	}
	return text
}

// version leaves out the likes of x86_64, which stands where other systems have theirs.
func version(text string) string {
	if text == "" || text[0] < '0' || text[0] > '9' {
		return ""
	}
	return short(text)
}
