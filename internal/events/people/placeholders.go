package people

import (
	"slices"
	"strings"

	"hotpath/internal/platform/config"
)

const maxPlaceholders = 1000

// Placeholders are what senders write where they have no id. Many people share each of them.
// The type is that of the setting placeholder_ids.
type Placeholders []string

// DefaultPlaceholders returns what SDKs and careless code are known to send.
func DefaultPlaceholders() Placeholders {
	return Placeholders{"undefined", "null", "none", "anonymous", "anonymousId", "guest", "NaN", "-1", "[object Object]"}
}

// Check validates the setting at `at`.
func (p Placeholders) Check(at config.Place) {
	if len(p) > maxPlaceholders {
		at.Failf("has %d ids, and may have %d", len(p), maxPlaceholders)
	}
}

// Has reports whether id is no id: it is on the list in any case, or has nothing but zeros and
// dashes. So the empty text is one too.
func (p Placeholders) Has(id string) bool {
	if strings.TrimLeft(id, "0-") == "" {
		return true
	}
	return slices.ContainsFunc(p, func(placeholder string) bool { return strings.EqualFold(placeholder, id) })
}

// Real returns id, or "" if it is a placeholder.
func (p Placeholders) Real(id string) string {
	if p.Has(id) {
		return ""
	}
	return id
}
