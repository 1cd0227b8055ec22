package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hotpath/internal/platform/health"
)

// Each source has so many series. Names that senders invent have their own, and so crowd out none of the plan's.
const (
	maxPlannedSeries  = 2000
	maxInventedSeries = 200
	maxLabelLength    = 200
	otherLabel        = "(other)"
)

// Counts has the violations of every source. It outlasts reloads.
type Counts struct {
	violations *prometheus.CounterVec

	mu       sync.Mutex
	bySource map[string]*ledger
}

// NewCounts registers the metric.
func NewCounts(registry prometheus.Registerer) *Counts {
	return &Counts{bySource: map[string]*ledger{}, violations: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "hotpath_plan_violations_total", Help: "Events that depart from their source's tracking plan, by event, field and type of violation. " +
			"Unplanned Event is a type too, as is Unplanned Property where those are omitted. " +
			"A source has 2,000 series for the plan's names and 200 for others, and then (other).",
	}, []string{"source", "event", "field", "type"})}
}

// A ledger is one source's counts.
type ledger struct {
	violations *prometheus.CounterVec

	mu                sync.Mutex
	series            map[[3]string]prometheus.Counter
	planned, invented int
	// trends is by the title of a kind. That of "" is for the events of no kind, as a share of all.
	trends map[string]*trend
}

// sourceCounts is a ledger as one plan uses it.
type sourceCounts struct {
	*ledger
	byKind map[*kind]*trend
}

func (c *Counts) of(source string, p *Plan) *sourceCounts {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.bySource[source]
	if l == nil {
		l = &ledger{violations: c.violations.MustCurryWith(prometheus.Labels{"source": source}), series: map[[3]string]prometheus.Counter{}}
		c.bySource[source] = l
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	counts, kept := &sourceCounts{l, map[*kind]*trend{}}, map[string]*trend{}
	for _, k := range append(p.allKinds(), nil) {
		title := ""
		if k != nil {
			title = k.title()
		}
		kept[title] = cmp.Or(kept[title], l.trends[title], new(trend))
		counts.byKind[k] = kept[title]
	}
	l.trends = kept
	return counts
}

// add counts an event. isViolating leaves out what the controls allow or omit as unplanned.
func (c *sourceCounts) add(v verdict, isViolating bool) {
	t := c.byKind[v.kind]
	t.checked.Add(1)
	found := v.all()
	if len(found) == 0 {
		return
	}
	title := v.title()
	c.mu.Lock()
	defer c.mu.Unlock()
	if isViolating {
		t.violating++
		t.latest = fmt.Sprintf("“%s”, where %s", cut(title), found[0].Description)
	}
	for _, violation := range found {
		c.counter(title, violation, violation.isInvented || v.isUnplanned(), v.kind != nil).Inc()
	}
}

func cut(label string) string {
	return strings.ToValidUTF8(label[:min(len(label), maxLabelLength)], "")
}

func (l *ledger) counter(title string, v Violation, isInvented, isKnownKind bool) prometheus.Counter {
	labels := [3]string{cut(title), cut(v.Field), v.Type}
	used, limit := &l.planned, maxPlannedSeries
	if isInvented {
		used, limit = &l.invented, maxInventedSeries
	}
	if l.series[labels] == nil && *used >= limit {
		labels[1] = otherLabel
		if !isKnownKind {
			labels[0] = otherLabel
		}
	}
	if l.series[labels] == nil {
		l.series[labels] = l.violations.WithLabelValues(labels[:]...)
		*used++
	}
	return l.series[labels]
}

// A trend is how often the events of one kind violate the plan.
type trend struct {
	checked   atomic.Int64
	violating int64
	latest    string
	// The older mark is from 5 to 10 minutes ago. What came before it is the usual, and the rest is recent.
	older, newer mark
}

type mark struct {
	at                 time.Time
	checked, violating int64
}

// rise returns the recent events, and whether more of them violate than the usual share and chance explain.
func (t *trend) rise(now mark) (recent health.Share, hasRisen bool) {
	if now.at.Sub(t.newer.at) >= health.Window {
		if !t.newer.at.IsZero() {
			t.older, t.newer = t.newer, now
		}
		t.newer.at = now.at
	}
	recent = health.Share{Part: now.violating - t.older.violating, Whole: now.checked - t.older.checked}
	usual := float64(t.older.violating) / float64(max(t.older.checked, 1))
	expected := usual * float64(recent.Whole)
	return recent, float64(recent.Part) > expected+3*math.Sqrt(expected) && recent.Over(1.25*usual+0.01)
}

func (l *ledger) assess(a *health.Assessment, source string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all int64
	for _, t := range l.trends {
		all += t.checked.Load()
	}
	type risen struct {
		recent health.Share
		latest string
	}
	var found []risen
	for title, t := range l.trends {
		now := mark{a.Now, t.checked.Load(), t.violating}
		if title == "" {
			now.checked = all
		}
		if recent, hasRisen := t.rise(now); hasRisen {
			found = append(found, risen{recent, t.latest})
		}
	}
	slices.SortFunc(found, func(a, b risen) int {
		return cmp.Or(cmp.Compare(b.recent.Part, a.recent.Part), cmp.Compare(a.latest, b.latest))
	})
	var texts []string
	for _, r := range found[:min(len(found), 3)] {
		texts = append(texts, fmt.Sprintf("%v recent events, such as %s", r.recent, r.latest))
	}
	if len(found) > 0 {
		a.Warn("PlanViolationsRising", source, "More events from “%s” than usual violate its plan: %s.", source, strings.Join(texts, "; "))
	}
}
