package ingest

import (
	"net/http"
	"slices"
	"strconv"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/budget"
	"hotpath/internal/platform/route"
)

// A receipt is what became of a submission that was taken. It is either sent or discarded.
type receipt struct {
	body       []byte
	duplicates int
	// end is the number behind the last record that holds one of its events.
	end uint64
	// loan, if set, counts a long body against the source's share until the client has taken it.
	loan *budget.Loan
}

var acceptedOne = []byte(`{"success":true,"accepted":1,"rejected":[]}`)

func (sub *submission) receipt() receipt {
	r := receipt{body: successBody(sub.accepted, sub.invalid), duplicates: sub.duplicates, end: sub.end}
	if len(r.body) > 4<<10 {
		r.loan = sub.loan.SplitOff(cap(r.body))
	}
	return r
}

func successBody(accepted int, rejected []event.Rejection) []byte {
	if accepted == 1 && len(rejected) == 0 {
		return acceptedOne
	}
	b := append(make([]byte, 0, 64), `{"success":true,"accepted":`...)
	b = strconv.AppendInt(b, int64(accepted), 10)
	if len(rejected) == 0 {
		return append(b, `,"rejected":[]}`...)
	}
	return slices.Concat(b, []byte(`,"rejected":`), route.Marshal(rejected), []byte("}"))
}

func replyInJSON(w *route.Reply, taken receipt, refusal *route.Error) {
	if refusal != nil {
		refuse(w, refusal)
		return
	}
	taken.send(w)
}

func (r receipt) send(w *route.Reply) {
	w.JSON(http.StatusOK, r.body)
	if r.duplicates > 0 {
		w.Add(event.DuplicatesHeader, strconv.Itoa(r.duplicates))
	}
	if r.loan != nil {
		w.Sent = r.loan.End
	}
}

func (r receipt) discard() {
	if r.loan != nil {
		r.loan.End()
	}
}

// refuse answers as [route.Reply.Fail] does, with the code and message at the top level too.
// Segment's Python SDK before 2.4 reads them there, and without them retries what can never succeed.
func refuse(w *route.Reply, refusal *route.Error) {
	w.JSON(refusal.Status, route.Marshal(struct {
		Error   *route.Error `json:"error"`
		Code    string       `json:"code"`
		Message string       `json:"message"`
	}{refusal, refusal.Code, refusal.Message}))
	w.AddRetryAfter(refusal)
}
