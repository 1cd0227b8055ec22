// Package consent reads what an event says of where it may go: its user's choices, and its sender's
// opt-outs.
package consent

import (
	"slices"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// Where Segment's consent wrappers and RudderStack's SDKs put the choices, within the context.
const (
	segmentGroup, segmentChoices = "consent", "categoryPreferences"
	rudderGroup                  = "consentManagement"
	rudderAllowed, rudderDenied  = "allowedConsentIds", "deniedConsentIds"
)

// Choices are a user's answers, by category.
type Choices struct {
	granted, refused []string
	// listsGranted says that a category which is in neither list has not been granted. RudderStack's
	// SDKs for phones list only what is refused.
	listsGranted bool
}

// ChoicesOf reads an event's choices.
func ChoicesOf(e *step.Event) (c Choices) {
	if answers := e.Get("context", segmentGroup, segmentChoices); isPresent(answers) {
		c.listsGranted = true
		for category, answer := range members(answers) {
			if string(answer) == "true" {
				c.granted = append(c.granted, string(rawjson.Text(category)))
			} else {
				c.refused = append(c.refused, string(rawjson.Text(category)))
			}
		}
	}
	if e.Get("context", rudderGroup) == nil {
		return c
	}
	allowed := e.Get("context", rudderGroup, rudderAllowed)
	c.granted = appendIDs(c.granted, allowed)
	c.refused = appendIDs(c.refused, e.Get("context", rudderGroup, rudderDenied))
	// Until the user has chosen, both lists are there and empty.
	c.listsGranted = c.listsGranted || isPresent(allowed) && !c.IsEmpty()
	return c
}

func isPresent(value []byte) bool { return len(value) > 0 && string(value) != "null" }

// appendIDs reads a list of ids, or an object that has them as its keys.
func appendIDs(ids []string, list []byte) []string {
	if !isPresent(list) {
		return ids
	}
	gjson.ParseBytes(list).ForEach(func(key, id gjson.Result) bool {
		if list[0] == '{' {
			id = key
		}
		ids = append(ids, id.String())
		return true
	})
	return ids
}

// IsEmpty reports whether the event has no answer for any category.
func (c Choices) IsEmpty() bool { return len(c.granted)+len(c.refused) == 0 }

// Grant reports whether the user has granted a category. If the event does not tell, it returns assumed.
func (c Choices) Grant(category string, assumed bool) bool {
	if slices.Contains(c.refused, category) {
		return false
	}
	return slices.Contains(c.granted, category) || assumed && !c.listsGranted
}

// RefuseAll reports whether there are categories, and the user has granted none.
func (c Choices) RefuseAll() bool { return c.listsGranted && len(c.granted) == 0 && len(c.refused) > 0 }

// Locations lists the values that the choice of a category is read from.
func Locations(category string) []jsonpath.Location {
	return []jsonpath.Location{
		{"context", segmentGroup, segmentChoices, category},
		{"context", rudderGroup, rudderAllowed, 0},
		{"context", rudderGroup, rudderDenied, 0},
	}
}
