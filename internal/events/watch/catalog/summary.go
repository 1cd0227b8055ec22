package catalog

import "time"

// A Summary is what the console shows of a report. It is far smaller, since one event at most has its properties.
type Summary struct {
	Events  []Event  `json:"events"`
	Changes []Change `json:"changes"`
}

// Summarize keeps the properties of the event with that source, type and name.
func (r *Report) Summarize(changesSince time.Time, source, eventType, name string) Summary {
	s := Summary{Changes: r.Changes(changesSince)}
	for _, e := range r.Events {
		if e.Source != source || e.Type != eventType || e.Name != name {
			e.Properties = nil
		}
		s.Events = append(s.Events, e)
	}
	return s
}
