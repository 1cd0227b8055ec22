package actions

import (
	"context"
	"fmt"
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/route"
)

// Preview implements sink.Previewer. Each request gets an empty success for an answer, so an action
// that needs what the vendor says may fail after its first.
func (c *Config) Preview(ctx context.Context, o sink.OpenOptions, records []sink.Record, show func([]byte) error) error {
	s := newSink(c, o.Log)
	s.client.preview = true
	defer s.Close()
	p, err := s.match(ctx, sink.Request{Records: records})
	if err != nil {
		return err
	}
	secrets := c.secrets()
	for j := p.next(&c.summary); len(j.tasks) > 0; j = p.next(&c.summary) {
		var v verdict
		subscription := j.tasks[0].Subscription
		if err := s.client.call(ctx, "run", fmt.Sprintf(`"subscription":%d,"tokens":{"access_token":"***"},`, subscription), j.records, &v); err != nil {
			return err
		}
		for _, r := range v.Shown {
			if err := show(secrets.Show(r)); err != nil {
				return err
			}
		}
		if v.Outage != "" {
			v = verdict{Refusal: v.Outage}
		}
		if j.settle(&v) != nil { // Nothing is retried here.
			for _, t := range j.tasks {
				t.done = t.refusal == ""
			}
		}
	}
	for place, tasks := range p.tasks {
		note := map[string]string{"withheld": "no subscription matches"}
		if len(tasks) > 0 {
			reason := s.takeRefusals(tasks).Error()
			if reason == "" {
				continue
			}
			note = map[string]string{"refused": strings.TrimSpace(secrets.Hide(reason))}
		}
		_, id := records[place].Line.Identity()
		note["messageId"] = string(id)
		if err := show(route.Marshal(note)); err != nil {
			return err
		}
	}
	return nil
}
