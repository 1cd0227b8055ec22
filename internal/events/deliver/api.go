package deliver

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/route"
)

// A ReplayRequest is the body of POST /api/sinks/{name}/replay.
type ReplayRequest struct {
	Since time.Time `json:"since"`
	// Until is exclusive. Without it the replay goes on to where the sink is.
	Until time.Time `json:"until,omitzero"`
}

// A ReplayReply is its answer.
type ReplayReply struct {
	// OldestKept is the receivedAt of the oldest event that a replay can reach, if there is any.
	OldestKept time.Time `json:"oldest_kept,omitzero"`
	// Expired says that the spool once had older events.
	Expired bool `json:"expired"`
}

// A SkipRequest is the body of POST /api/sinks/{name}/skip, which may also have none.
type SkipRequest struct {
	// MessageID, if set, must be that of the blocking event.
	MessageID string `json:"message_id,omitzero"`
}

// A SkipReply is its answer.
type SkipReply struct {
	MessageID string `json:"message_id"`
	// File has the event.
	File string `json:"file"`
}

// A ForgetReply is the answer to POST /api/sinks/{name}/forget.
type ForgetReply struct {
	Events uint64 `json:"events"`
}

// Register adds the admin API.
func (s *Service) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/sinks", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, s.Status()) })
	admin.HandleFunc("POST /api/sinks/{name}/replay", s.serveReplay)
	admin.HandleFunc("DELETE /api/sinks/{name}/replay", func(w http.ResponseWriter, r *http.Request) {
		err := s.CancelReplay(r.Context(), r.PathValue("name"))
		answer(w, struct{}{}, err, "replay_failed")
	})
	admin.HandleFunc("POST /api/sinks/{name}/flush", func(w http.ResponseWriter, r *http.Request) {
		answer(w, struct{}{}, s.Flush(r.Context(), r.PathValue("name")), "flush_failed")
	})
	admin.HandleFunc("POST /api/sinks/{name}/skip", s.serveSkip)
	admin.HandleFunc("POST /api/sinks/{name}/forget", func(w http.ResponseWriter, r *http.Request) {
		events, err := s.Forget(r.Context(), r.PathValue("name"))
		answer(w, ForgetReply{events}, err, "forget_failed")
	})
}

func (s *Service) serveReplay(w http.ResponseWriter, r *http.Request) {
	var request ReplayRequest
	err := json.UnmarshalRead(r.Body, &request, json.RejectUnknownMembers(true))
	if err == nil && !request.Until.IsZero() && !request.Until.After(request.Since) {
		err = errors.New("until must be later than since")
	}
	if err != nil {
		route.Errorf(http.StatusBadRequest, "invalid_body", `the body must be like {"since":"2026-01-02T15:04:05Z"}: %v`, err).Send(w)
		return
	}
	reply, err := s.Replay(r.Context(), r.PathValue("name"), request)
	answer(w, reply, err, "replay_failed")
}

func (s *Service) serveSkip(w http.ResponseWriter, r *http.Request) {
	var request SkipRequest
	body, err := io.ReadAll(r.Body)
	if err == nil && len(body) > 0 {
		err = json.Unmarshal(body, &request, json.RejectUnknownMembers(true))
	}
	if err != nil {
		route.Errorf(http.StatusBadRequest, "invalid_body", `the body must be empty, or like {"message_id":"ID"}: %v`, err).Send(w)
		return
	}
	reply, err := s.Skip(r.Context(), r.PathValue("name"), request.MessageID)
	answer(w, reply, err, "skip_failed")
}

var refusals = []struct {
	reason error
	status int
	code   string
}{
	{ErrUnknownSink, http.StatusNotFound, "unknown_sink"},
	{ErrNoReplay, http.StatusNotFound, "no_replay"},
	{ErrReplayRunning, http.StatusConflict, "replay_running"},
	{ErrNotBlocked, http.StatusConflict, "not_blocked"},
	{ErrStillConfigured, http.StatusConflict, "still_configured"},
	{ErrStopping, http.StatusServiceUnavailable, "draining"},
}

// answer sends the reply, or else err. An error that is none of the refusals is a 503 with failureCode.
func answer(w http.ResponseWriter, reply any, err error, failureCode string) {
	if err == nil {
		route.SendJSON(w, reply)
		return
	}
	status, code := http.StatusServiceUnavailable, failureCode
	for _, refusal := range refusals {
		if errors.Is(err, refusal.reason) {
			status, code = refusal.status, refusal.code
		}
	}
	route.Errorf(status, code, "%v", err).Send(w)
}
