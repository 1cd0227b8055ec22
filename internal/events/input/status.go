package input

import (
	"net/http"
	"slices"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/route"
)

// The states of an input. Its lag is known only while it is Reading or Paused.
const (
	Joining = "joining"
	Reading = "reading"
	Paused  = "paused"
	Failing = "failing"
)

// A Status is how one input is doing. It is of this node's partitions, so the nodes' counts add up.
type Status struct {
	Name       string     `json:"name"`
	URL        config.URL `json:"url"`
	Group      string     `json:"group"`
	State      string     `json:"state"`
	Partitions []int32    `json:"partitions"`
	// PausedBy says what the input waits for.
	PausedBy string `json:"paused_by,omitzero"`
	// Lag counts the records beyond the committed offsets, and Unread those of them that are not in the spool.
	Lag    int64 `json:"lag_records"`
	Unread int64 `json:"unread_records"`
	// LagSeconds is about how long the oldest unread record has waited.
	LagSeconds float64 `json:"lag_seconds"`
	// These count from the start. Lost is the records that retention removed unread.
	Read     int64 `json:"read_records"`
	Rejected int64 `json:"rejected_records"`
	Lost     int64 `json:"lost_records"`
	// LastError stays after the input has recovered.
	LastError     string    `json:"last_error,omitzero"`
	LastErrorTime time.Time `json:"last_error_time,omitzero"`
}

// IsUp reports whether the input is in its group, and knows its lag.
func (s *Status) IsUp() bool { return s.State == Reading || s.State == Paused }

// Status reports on every input, in the order of the settings.
func (s *Service) Status() []Status {
	all := []Status{}
	for _, in := range s.current() {
		all = append(all, in.status())
	}
	return all
}

func (in *input) status() Status {
	status := Status{
		Name: in.config.Name, URL: in.config.URL, Group: in.config.Group, State: Joining, Partitions: []int32{},
		Read: in.counts.read.Load(), Rejected: in.counts.rejected.Load(), Lost: in.counts.lost.Load(),
	}
	if s := in.session.Load(); s != nil {
		s.addTo(&status)
	}
	if last := in.failure.Load(); last != nil {
		status.LastError, status.LastErrorTime = last.err.Error(), last.at.UTC()
		if !last.isOver {
			status.State = Failing
		}
	}
	return status
}

func (s *session) addTo(status *Status) {
	partitions, joined := s.held()
	isKnown := !joined.IsZero()
	for _, p := range partitions {
		isKnown = p.addTo(status, joined) && isKnown
	}
	slices.Sort(status.Partitions)
	switch pause := s.pause.Load(); {
	case !isKnown:
	case pause != nil:
		status.State, status.PausedBy = Paused, (*pause).Error()
	default:
		status.State = Reading
	}
}

// Register adds the admin API.
func (s *Service) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/inputs", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, s.Status()) })
}

const lateAfter = 5 * time.Minute

// Assess judges the inputs.
func (s *Service) Assess(a *health.Assessment) {
	for _, in := range s.Status() {
		unread := health.Count(in.Unread, "record")
		switch in.State {
		case Failing:
			a.Fail("InputDown", in.Name, "The input “%s” is failing: %s", in.Name, in.LastError)
		case Joining:
			a.Note("InputJoining", in.Name, "The input “%s” is joining the group “%s”.", in.Name, in.Group)
		case Paused:
			a.Note("InputPaused", in.Name, "The input “%s” is paused, with %s unread: %s.", in.Name, unread, in.PausedBy)
		}
		if lag := time.Duration(in.LagSeconds) * time.Second; lag > lateAfter {
			a.Warn("InputBehind", in.Name, "The input “%s” is %v behind, with %s unread.", in.Name, lag, unread)
		}
		if in.Lost > 0 { // until the next start, since time does not bring them back
			a.Fail("InputGap", in.Name, "The input “%s” has a gap: the topic's retention removed %s before they were read. The log has their offsets.",
				in.Name, health.Count(in.Lost, "record"))
		}
	}
}
