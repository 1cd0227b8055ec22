// Package health is the form in which each part says what is wrong with it. The console, `hotpath
// status` and the alert rules all show these findings, and judge nothing themselves.
package health

import (
	"fmt"
	"time"
)

// A Level is how much a finding matters.
type Level string

// The levels, from the best to the worst. A note is worth knowing, and is no problem.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Failing Level = "failing"
)

// severity orders the levels. Above 0, it is also the value of the metric.
var severity = map[Level]int{Warning: 1, Failing: 2}

// A Finding is one thing that a part has to say.
type Finding struct {
	Part string `json:"part"`
	// Check names the kind of finding. Its alert has the same name, behind "Hotpath".
	Check string `json:"check"`
	// Subject is the sink, source, store, document or route, if the finding is about one.
	Subject string `json:"subject,omitzero"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// State is the word that a table of sinks has for the subject, such as "blocked".
	State string `json:"state,omitzero"`
}

// As sets the finding's State.
func (f *Finding) As(state string) { f.State = state }

// A Report is the answer to GET /api/health.
type Report struct {
	// Level is that of the worst problem, or OK.
	Level Level `json:"level"`
	// Findings has the worst first.
	Findings []Finding `json:"findings"`
}

// StateOf returns the State of a subject's worst finding that has one, or "".
func (r *Report) StateOf(subject string) string {
	for _, f := range r.Findings {
		if f.Subject == subject && f.State != "" {
			return f.State
		}
	}
	return ""
}

// A Part judges itself. Assess must not wait long, even for a disk that hangs.
type Part struct {
	Name   string
	Assess func(*Assessment)
}

// An Assessment collects what one part finds at one moment.
type Assessment struct {
	Now time.Time

	part     string
	findings []*Finding
	counters *counters
}

// Fail reports that the part is not doing some of its job.
func (a *Assessment) Fail(check, subject, format string, args ...any) *Finding {
	return a.add(Failing, check, subject, fmt.Sprintf(format, args...))
}

// Warn reports something that needs an operator's attention.
func (a *Assessment) Warn(check, subject, format string, args ...any) *Finding {
	return a.add(Warning, check, subject, fmt.Sprintf(format, args...))
}

// Note reports something that is no problem.
func (a *Assessment) Note(check, subject, format string, args ...any) *Finding {
	return a.add(Note, check, subject, fmt.Sprintf(format, args...))
}

// Proportion reports a share of failures: as a warning if it is over limit, and as failing if it is over half.
func (a *Assessment) Proportion(check, subject string, share Share, limit float64, message string) {
	switch {
	case share.Over(0.5):
		a.add(Failing, check, subject, message)
	case share.Over(limit):
		a.add(Warning, check, subject, message)
	}
}

func (a *Assessment) add(level Level, check, subject, message string) *Finding {
	f := &Finding{Part: a.part, Check: check, Subject: subject, Level: level, Message: message}
	a.findings = append(a.findings, f)
	return f
}

// Age is the time since t, for a message.
func (a *Assessment) Age(t time.Time) time.Duration { return max(0, a.Now.Sub(t)).Round(time.Second) }

// Count gives a number with its noun, as in "1 event" and "2 events".
func Count[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
