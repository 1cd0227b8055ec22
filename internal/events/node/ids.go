package node

import (
	"slices"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/step"
	"hotpath/internal/platform/route"
)

// IDForms returns an id, and after it all that the privacy rules may have made of it.
func (c *Config) IDForms(id string) []string { return c.idHasher().Forms(id) }

// sentAs returns what the privacy rules make of a userId on its way from each source to a sink.
func (c *Config) sentAs(to *deliver.Config, user string) (sent []string) {
	atSink, sources := to.Hiding(append(c.SourceNames(), to.Filter.Sources...)) // An input brings sources of its own.
	for _, source := range sources {
		var e step.Event
		e.Reset(route.Marshal(map[string]string{"userId": user}), 0)
		rules := step.Join(c.Hiding(source), atSink)
		rules.Run(&e)
		if id := string(e.Text("userId")); id != "" && !slices.Contains(sent, id) {
			sent = append(sent, id)
		}
	}
	return sent
}
