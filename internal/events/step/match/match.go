// Package match has the conditions of `if` and `unless`.
package match

import (
	"errors"
	"fmt"
	"slices"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// A Condition maps paths to what must be there. The zero Condition is one that is not set.
type Condition struct {
	config.JSON
	tests []test
}

// A test holds if a value at its path is any of those that are wanted.
type test struct {
	// paths is nil for a path that is nothing but keys.
	keys   []string
	paths  *jsonpath.State
	wanted []want
}

// Check validates the condition, and readies it for use.
func (c *Condition) Check(at config.Place) {
	if at.IsSet() && c.JSON == "" { // Taken for no condition, it would choose every event.
		c.JSON = "null"
	}
	if err := c.compile(func(path string, err error) { at.Key(path).Failf("%v", err) }); err != nil {
		at.Failf("%v", err)
	}
}

func (c *Condition) compile(report func(path string, err error)) error {
	c.tests = nil
	if c.JSON == "" {
		return nil
	}
	if c.JSON[0] != '{' || c.JSON == "{}" {
		return errors.New("must map paths to values, such as {$.event: Signed Up}")
	}
	for key, value := range rawjson.Members(string(c.JSON)) {
		t, err := newTest(rawjson.Text(key), value)
		if err != nil {
			report(rawjson.Text(key), err)
			continue
		}
		c.tests = append(c.tests, t)
	}
	return nil
}

// alwaysText are the fields that are stored as text even if they came as numbers.
var alwaysText = []string{"userId", "anonymousId", "groupId", "previousId", "messageId", "sourceName"}

func newTest(pathText, value string) (t test, err error) {
	var path jsonpath.Path
	if err := path.UnmarshalText([]byte(pathText)); err != nil {
		return t, err
	}
	if path.IsRoot() {
		return t, errors.New("is the whole event; name a value in it, such as $.event")
	}
	if t.wanted, err = parseWanted(value); err != nil {
		return t, err
	}
	within, keys := path.Keys()
	if !within.IsRoot() {
		t.paths, err = jsonpath.Compile([]jsonpath.Path{path})
		return t, err
	}
	t.keys = keys
	if len(keys) == 1 && slices.Contains(alwaysText, keys[0]) && slices.ContainsFunc(t.wanted, isNumeric) {
		return t, fmt.Errorf("%s is always text, so a number never matches; quote it", keys[0])
	}
	return t, nil
}

// IsZero reports whether the condition is not set.
func (c Condition) IsZero() bool { return c.JSON == "" }

// MarshalJSON returns the condition as it was written.
func (c Condition) MarshalJSON() ([]byte, error) { return []byte(c.JSON), nil }

// UnmarshalJSON reads what MarshalJSON wrote, and readies it for use.
func (c *Condition) UnmarshalJSON(text []byte) (err error) {
	c.JSON = config.JSON(text)
	whole := c.compile(func(_ string, mistake error) { err = mistake })
	return errors.Join(whole, err)
}

// Chooses reports whether an event meets all of one condition and not all of the other. Either may be unset.
func Chooses(e *step.Event, when, unless *Condition) bool {
	return when.holds(e) && (unless.JSON == "" || !unless.holds(e))
}

func (c *Condition) holds(e *step.Event) bool {
	for i := range c.tests {
		if !c.tests[i].holds(e) {
			return false
		}
	}
	return true
}

func (t *test) holds(e *step.Event) bool {
	if t.paths == nil {
		return t.accepts(e.Get(t.keys...))
	}
	found, accepted := false, false
	e.Find(t.paths, func(f step.Field, _ []int) bool {
		found, accepted = true, accepted || t.accepts(e.Value(f))
		return !accepted
	})
	return accepted || !found && t.accepts(nil)
}

// accepts takes nil for a value that is absent.
func (t *test) accepts(value []byte) bool {
	if value == nil {
		value = null
	}
	for _, w := range t.wanted {
		if w.accepts(value) {
			return true
		}
	}
	return false
}

var null = []byte("null")
