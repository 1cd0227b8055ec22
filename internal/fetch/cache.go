package fetch

import (
	"strconv"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"
)

// entryOverhead is about what an entry costs besides its key and its object's bytes.
const entryOverhead = 384

// A cache keeps entries past their TTL, to revalidate them, until their room is needed. It favours
// keys that are asked for often, so one large batch does not flush them.
type cache struct {
	CacheConfig
	entries *otter.Cache[string, entry] // nil if the cache is off
}

// An entry is what the store said of a key: an object, or with nil that there is none.
type entry struct {
	object *object
	// asOf is when the read began, since the object may have changed at any time after that.
	asOf time.Time
	terms
}

// terms say how a copy may be used.
type terms struct {
	ttl              time.Duration
	noStore, noStale bool
}

// termsOf applies an object's own Cache-Control, which can only tighten the settings.
func (c CacheConfig) termsOf(cacheControl string) terms {
	t := terms{ttl: c.TTL}
	for directive := range strings.SplitSeq(strings.ToLower(cacheControl), ",") {
		name, value, _ := strings.Cut(directive, "=")
		switch strings.TrimSpace(name) {
		case "no-store":
			t.noStore = true
		case "no-cache":
			t.ttl, t.noStale = 0, true
		case "must-revalidate", "proxy-revalidate":
			t.noStale = true
		case "max-age", "s-maxage":
			// RFC 9111 takes a malformed age for none, and one that overflows for the greatest.
			seconds, _ := strconv.ParseUint(strings.Trim(value, ` "`), 10, 32)
			t.ttl = min(t.ttl, time.Duration(seconds)*time.Second)
		}
	}
	return t
}

func newCache(c CacheConfig) cache {
	if c.MaxSize == 0 {
		return cache{CacheConfig: c}
	}
	return cache{c, otter.Must(&otter.Options[string, entry]{
		MaximumWeight: uint64(c.MaxSize),
		Weigher: func(key string, e entry) uint32 {
			weight := entryOverhead + len(key)
			if e.object != nil {
				weight += cap(e.object.body) + cap(e.object.fields)
			}
			return uint32(weight)
		},
		// Evicting in line keeps the bound strict, and starts no goroutine.
		Executor: func(evict func()) { evict() },
	})}
}

func (c cache) get(key string) (entry, bool) {
	if c.entries == nil {
		return entry{}, false
	}
	return c.entries.GetIfPresent(key)
}

func (c cache) fresh(key string, now time.Time) (entry, bool) {
	e, ok := c.get(key)
	return e, ok && now.Sub(e.asOf) < e.ttl
}

// stale returns a copy that expired less than grace ago and may stand in for the store, or nil.
func (c cache) stale(key string, grace time.Duration, now time.Time) *object {
	if grace > 0 {
		if e, _ := c.get(key); !e.noStale && now.Sub(e.asOf) < e.ttl+grace {
			return e.object
		}
	}
	return nil
}

// put leaves a newer entry alone, since a slow read can end after one that began later.
func (c cache) put(key string, e entry) {
	switch old, _ := c.get(key); {
	case c.entries == nil, old.asOf.After(e.asOf):
	case e.noStore:
		c.drop(key)
	default:
		c.entries.Set(key, e)
	}
}

func (c cache) drop(key string) {
	if c.entries != nil {
		c.entries.Invalidate(key)
	}
}

func (c cache) dropAll() {
	if c.entries != nil {
		c.entries.InvalidateAll()
	}
}

func (c cache) size() (entries int, bytes int64) {
	if c.entries == nil {
		return 0, 0
	}
	return c.entries.EstimatedSize(), int64(c.entries.WeightedSize())
}
