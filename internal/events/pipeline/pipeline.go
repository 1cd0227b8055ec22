// Package pipeline describes the way that events take through a node, with what has become of them at each
// stage since the start. It takes the stages from the settings and the counts from the metrics, so it
// costs an event nothing.
package pipeline

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/route"
)

// A Report is the answer to GET /api/pipeline.
type Report struct {
	// Now lets a reader make rates of two reports.
	Now     time.Time `json:"now"`
	Sources []Source  `json:"sources"`
	// Steps are those before the spool, in the order in which they run.
	Steps      []Step      `json:"steps"`
	Sinks      []Sink      `json:"sinks"`
	Violations []Violation `json:"violations"`
}

// Counts are events by what became of them.
type Counts map[string]int64

// A Source counts by the outcomes of hotpath_ingest_events_total.
type Source struct {
	Name   string `json:"name"`
	Events Counts `json:"events"`
}

// A Step counts the events that it changed, discarded, blocked or failed on.
type Step struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	// Source is set if the step is for that one's events alone.
	Source string `json:"source,omitzero"`
	Events Counts `json:"events"`
}

// A Sink counts the events that were delivered, set_aside, given_up or lost, and by reason those that were withheld.
type Sink struct {
	Name     string `json:"name"`
	Steps    []Step `json:"steps"`
	Events   Counts `json:"events"`
	Withheld Counts `json:"withheld"`
}

// A Violation counts one way in which events depart from their source's plan.
type Violation struct {
	Source string `json:"source"`
	Event  string `json:"event"`
	Field  string `json:"field"`
	Type   string `json:"type"`
	Count  int64  `json:"count"`
}

// Register adds the admin API. settings gives those in force.
func Register(admin *http.ServeMux, metrics prometheus.Gatherer, settings func() (*ingest.Config, []deliver.Config)) {
	admin.HandleFunc("GET /api/pipeline", func(w http.ResponseWriter, _ *http.Request) {
		intake, sinks := settings()
		route.SendJSON(w, describe(intake, sinks, readCounters(metrics)))
	})
}

func describe(intake *ingest.Config, sinks []deliver.Config, all counters) Report {
	r := Report{Now: time.Now().UTC(), Steps: stepsAtIntake(intake, all.by("hotpath_ingest_step_events_total", "source", "step", "outcome"))}

	bySource := all.by("hotpath_ingest_events_total", "source", "outcome")
	for _, name := range intake.SourceNames() {
		r.Sources = append(r.Sources, Source{name, bySource[key{name}]})
	}

	byStep := all.by("hotpath_sink_step_events_total", "sink", "step", "outcome")
	withheld := all.by("hotpath_sink_withheld_events_total", "sink", "reason")
	byOutcome := map[string]Counts{}
	for _, outcome := range []string{"delivered", "set_aside", "given_up", "lost"} {
		byOutcome[outcome] = all.by("hotpath_sink_"+outcome+"_events_total", "sink")[key{}]
	}
	for i := range sinks {
		name := sinks[i].Name
		sink := Sink{Name: name, Steps: describeSteps(sinks[i].Steps, name, byStep), Events: Counts{}, Withheld: withheld[key{name}]}
		// Blocked events count as filtered at each ordinary sink, and the others at the sink for them. That is no news.
		if f := &sinks[i].Filter; len(f.Sources)+len(f.Types)+len(f.Events) == 0 && f.If.IsZero() && f.Unless.IsZero() {
			delete(sink.Withheld, "filter")
		}
		for outcome, bySink := range byOutcome {
			sink.Events[outcome] = bySink[name]
		}
		r.Sinks = append(r.Sinks, sink)
	}

	for _, c := range all["hotpath_plan_violations_total"] {
		r.Violations = append(r.Violations, Violation{c.labels["source"], c.labels["event"], c.labels["field"], c.labels["type"], c.value})
	}
	return r
}

func stepsAtIntake(intake *ingest.Config, counts map[key]Counts) []Step {
	var own, plans []Step
	for _, source := range intake.SourceNames() {
		for _, s := range describeSteps(intake.StepsOf(source), source, counts) {
			s.Source = source
			own = append(own, s)
		}
		if intake.PlanOf(source) != nil {
			plans = append(plans, Step{Name: "plan", Action: "plan", Source: source, Events: counts[key{source, "plan"}]})
		}
	}
	return slices.Concat(own, describeSteps(intake.Steps, "", counts), plans)
}

func describeSteps(list steps.List, owner string, counts map[key]Counts) (described []Step) {
	for name, action := range list.Outline() {
		described = append(described, Step{Name: name, Action: action, Events: counts[key{owner, name}]})
	}
	return described
}
