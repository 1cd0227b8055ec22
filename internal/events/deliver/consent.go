package deliver

import (
	"slices"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/config"
)

func (c *FilterConfig) checkConsent(at config.Place) {
	if at.Key("consent").IsSet() && (len(c.Consent) == 0 || slices.Contains(c.Consent, "")) {
		at.Key("consent").Failf("must name categories, such as [Advertising]; leave it out to send without consent")
	}
	if c.AssumeConsent && len(c.Consent) == 0 {
		at.Key("assume_consent").Failf("goes with consent, which is not set")
	}
}

// hasConsent reports whether the event's user has granted every category. A category that is missing
// among the user's choices is not granted.
func (c *FilterConfig) hasConsent(line event.Line) bool {
	if len(c.Consent) == 0 {
		return true
	}
	choices := gjson.GetBytes(line, "context.consent.categoryPreferences")
	if choices.Type == gjson.Null {
		return c.AssumeConsent
	}
	granted := choices.Map()
	return !slices.ContainsFunc(c.Consent, func(category string) bool { return granted[category].Type != gjson.True })
}

// ConsentCategories returns the categories that a source's sinks ask for, and whether one of its
// sinks takes events whatever the user chooses.
func ConsentCategories(sinks []Config, source string) (categories []string, unconditional bool) {
	for i := range sinks {
		filter := &sinks[i].Filter
		if len(filter.Sources) > 0 && !slices.Contains(filter.Sources, source) {
			continue
		}
		categories = append(categories, filter.Consent...)
		unconditional = unconditional || len(filter.Consent) == 0
	}
	slices.Sort(categories)
	return slices.Compact(categories), unconditional
}
