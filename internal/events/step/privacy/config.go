// Package privacy hides parts of events: it drops values, hashes them, and masks addresses.
package privacy

import (
	"cmp"
	"slices"

	"hotpath/internal/events/people"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// What becomes of an event's IP address.
const (
	KeepIP = "keep"
	MaskIP = "mask"
	DropIP = "drop"
)

// maxPaths bounds each list of paths.
const maxPaths = 500

// Config is a `privacy` group of settings: ingest's, a source's or a sink's.
type Config struct {
	// Drop lists up to 500 paths whose values are removed. A value that other rules hash is still dropped.
	Drop []jsonpath.Path `yaml:"drop"`
	// Hash lists up to 500 paths whose values are replaced by their HMAC-SHA256, in hex. Text is trimmed and put in
	// lower case first, except in the event's own ids. An array is hashed element by element, and any other value as
	// its JSON. Null, empty text and placeholder ids stay.
	Hash []jsonpath.Path `yaml:"hash"`
	// HashKey is the secret that Hash needs. A source or a sink has ingest's by default. A sink hashes again what
	// ingest has hashed only if its key differs.
	HashKey config.Secret `yaml:"hash_key"`
	// IP is `keep` (the default), `drop`, or `mask`, which keeps the /24 of an IPv4 address and the /48 of an IPv6
	// one. It covers `context.ip`, RudderStack's `request_ip` and the access log. A value that is not one address
	// cannot be masked, and is dropped. Where several rules apply, the strictest wins.
	IP string `yaml:"ip"`

	// Placeholders are ingest's. They are not hashed where they stand for one of the event's ids.
	Placeholders people.Placeholders
}

// IsZero reports whether the group has no rule.
func (c *Config) IsZero() bool { return len(c.Drop)+len(c.Hash) == 0 && cmp.Or(c.IP, KeepIP) == KeepIP }

var (
	// No rule may touch these, since Hotpath and its sinks go by them.
	fixedFields = []string{"type", "messageId", "event", "timestamp", "receivedAt", "sourceName"}
	// These may be hashed, and not dropped.
	idFields = []string{"userId", "anonymousId", "groupId", "previousId"}
	// These may be dropped, and not hashed.
	objectFields = []string{"properties", "traits", "context", "integrations"}
)

// Check validates the settings. ingest is the group that the others inherit from, and may be c.
func (c *Config) Check(at config.Place, ingest *Config) {
	c.Placeholders = ingest.Placeholders
	if c.IP != "" {
		config.OneOf(at.Key("ip"), c.IP, KeepIP, MaskIP, DropIP)
	}
	checkPaths(at.Key("drop"), c.Drop, "drop", idFields)
	checkPaths(at.Key("hash"), c.Hash, "hash", objectFields)
	if at.Key("hash_key").IsSet() && c.HashKey == "" {
		at.Key("hash_key").Failf("is empty; make one with: openssl rand -hex 32")
	}
	if len(c.Hash) == 0 {
		return
	}
	c.HashKey = cmp.Or(c.HashKey, ingest.HashKey)
	if c.HashKey == "" {
		at.Key("hash_key").Failf("is required with hash, or anyone could test a guess; make one with: openssl rand -hex 32")
	}
}

func checkPaths(at config.Place, paths []jsonpath.Path, verb string, alsoRefused []string) {
	if len(paths) > maxPaths {
		at.Failf("has %d paths, and the limit is %d", len(paths), maxPaths)
	}
	for i, path := range paths {
		selects := func(location ...any) bool { return jsonpath.AnySelects([]jsonpath.Path{path}, location) }
		switch {
		case path.IsZero():
			at.Index(i).Failf("must be a path, such as $.traits.email or $..password")
		case selects():
			at.Index(i).Failf("would %s the whole event; use a sink's filter to leave events out", verb)
		}
		for _, field := range slices.Concat(fixedFields, alsoRefused) {
			if selects(field) {
				at.Index(i).Failf("would %s the event's own %s, which would break the event; %s", verb, field, adviceFor(field))
			}
		}
	}
}

func adviceFor(field string) string {
	switch {
	case slices.Contains(idFields, field):
		return "hash it instead"
	case slices.Contains(objectFields, field):
		return "hash its members, with $." + field + ".*"
	}
	return "name where the value is, such as $.properties.." + field
}

// Hider returns whether a path selects the value at a location, or one around it.
func (c *Config) Hider() func(jsonpath.Location) bool {
	return covers(slices.Concat(c.Drop, c.Hash))
}
