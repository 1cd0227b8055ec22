package deliver

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/route"
)

// A ReplayRequest is the body of POST /api/sinks/{name}/replay.
type ReplayRequest struct {
	Since time.Time `json:"since"`
}

// A ReplayReply is its answer.
type ReplayReply struct {
	// OldestKept is the receivedAt of the oldest event that a replay can reach, if there is any.
	OldestKept time.Time `json:"oldest_kept,omitzero"`
}

// Register adds the admin API.
func (s *Service) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/sinks", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, s.Status()) })
	admin.HandleFunc("POST /api/sinks/{name}/replay", func(w http.ResponseWriter, r *http.Request) {
		var request ReplayRequest
		if err := json.UnmarshalRead(r.Body, &request, json.RejectUnknownMembers(true)); err != nil {
			route.Errorf(http.StatusBadRequest, "invalid_body", `the body must be like {"since":"2026-01-02T15:04:05Z"}: %v`, err).Send(w)
			return
		}
		reply := ReplayReply{s.oldestKept()}
		if refusal := s.Replay(r.PathValue("name"), request.Since); refusal != nil {
			refusal.Send(w)
			return
		}
		route.SendJSON(w, reply)
	})
	admin.HandleFunc("DELETE /api/sinks/{name}/replay", func(w http.ResponseWriter, r *http.Request) {
		if refusal := s.CancelReplay(r.PathValue("name")); refusal != nil {
			refusal.Send(w)
			return
		}
		route.SendJSON(w, struct{}{})
	})
}

func (s *Service) oldestKept() time.Time {
	head, _ := s.spool.Head()
	reader := s.spool.NewReader(s.spool.Oldest())
	defer reader.Close()
	if e, ok, _ := reader.NextKept(head); ok { // The replay itself will report a disk that cannot be read.
		return time.UnixMilli(e.Time).UTC()
	}
	return time.Time{}
}
