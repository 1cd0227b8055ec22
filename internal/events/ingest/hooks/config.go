// Package hooks turns the webhooks of Stripe, GitHub, Shopify and others into events. It does no
// I/O. docs/webhook-sources.md has the rules.
package hooks

import (
	"maps"
	"slices"
	"strings"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// Config has the settings that make a source take webhooks, in place of a write key.
type Config struct {
	// Webhook makes the source take webhooks at `/v1/hooks/NAME`, from a sender of this kind: `stripe`, `github`,
	// `shopify`, `standard` or `token`. Such a source has no write key.
	Webhook string `yaml:"webhook"`
	// Secret is what the webhook's sender signs with, or `[OLD, NEW]` while you change it.
	Secret config.Secrets `yaml:"secret"`
	// UserID is the path, within a webhook's body, of the value to copy to `userId`. If a privacy rule hides that
	// value, one must hash `$.userId` too.
	UserID jsonpath.Path `yaml:"user_id"`
	// Event is the path, within a webhook's body, of the event's name. Where it finds no text or number, the sender's
	// usual field is used, and then the source's name.
	Event jsonpath.Path `yaml:"event"`
	// MessageID is the path, within a webhook's body, of the id by which a redelivery is known. Where it finds no text
	// or number, the sender's usual field is used. An event without an id is always stored.
	MessageID jsonpath.Path `yaml:"message_id"`
	// Timestamp is the path, within a webhook's body, of the event's time. Where it finds no text or number, the
	// sender's usual field is used.
	Timestamp jsonpath.Path `yaml:"timestamp"`
}

// Check validates the settings of the source at `at`, and returns nil unless it takes webhooks.
func (c *Config) Check(at config.Place, source string) *Receiver {
	if c.Webhook == "" {
		for _, key := range []string{"secret", "user_id", "event", "message_id", "timestamp"} {
			if at.Key(key).IsSet() {
				at.Key(key).Failf("is for a source with `webhook`")
			}
		}
		return nil
	}
	from, isKnown := senders[c.Webhook]
	if !isKnown {
		config.OneOf(at.Key("webhook"), c.Webhook, slices.Sorted(maps.Keys(senders))...)
		return &Receiver{}
	}
	return &Receiver{
		sender: from, source: source, keys: c.keys(at.Key("secret"), from),
		userID: compile(at.Key("user_id"), c.UserID), event: compile(at.Key("event"), c.Event),
		messageID: compile(at.Key("message_id"), c.MessageID), timestamp: compile(at.Key("timestamp"), c.Timestamp),
	}
}

func (c *Config) keys(at config.Place, from sender) (keys [][]byte) {
	if len(c.Secret) == 0 {
		at.Failf("is required")
	}
	for _, secret := range c.Secret {
		key, err := from.key(string(secret))
		switch {
		case err != nil:
			at.Failf("%v", err)
		case len(key) == 0:
			at.Failf("is empty, so anyone could sign")
		case strings.TrimSpace(string(secret)) != string(secret):
			at.Failf("has a space or a line break at one end")
		}
		keys = append(keys, key)
	}
	return keys
}

// compile returns nil for a path that is not set.
func compile(at config.Place, path jsonpath.Path) *jsonpath.State {
	if path.IsZero() {
		return nil
	}
	state, err := jsonpath.Compile([]jsonpath.Path{path})
	if err != nil {
		at.Failf("%v", err)
	}
	return state
}
