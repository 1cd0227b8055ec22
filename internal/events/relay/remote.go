package relay

import (
	"io"
	"net/http"
	"net/rpc"

	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// Two releases talk to each other in the names of these calls and the fields of these types, so
// they may gain fields, and may not lose any.
const service = "StoreV1"

// A Call is the arguments of any method.
type Call struct {
	Events []Event
	End    uint64
}

// An Event is a spool.Record.
type Event struct {
	Time int64
	Tag  [16]byte
	Data []byte
}

// An Answer is the results of any method.
type Answer struct {
	End uint64
	// Repeats has the indexes of the events that the spool had already.
	Repeats []int
	Refusal *route.Error
}

// Serve offers a store to the process at the other end of link, until that closes it.
func Serve(link io.ReadWriteCloser, to store.Store) {
	server := rpc.NewServer()
	_ = server.RegisterName(service, methods{to}) // It fails only for a type without methods.
	server.ServeConn(link)
}

type methods struct{ store store.Store }

func (m methods) Down(_ Call, answer *Answer) error {
	answer.Refusal = m.store.Down()
	return nil
}

func (m methods) Put(call Call, answer *Answer) error {
	records := make([]spool.Record, len(call.Events))
	for i, e := range call.Events {
		records[i] = spool.Record{Time: e.Time, Tag: e.Tag, Data: e.Data}
	}
	answer.End, answer.Refusal = m.store.Put(records)
	for i := range records {
		if records[i].Data == nil {
			answer.Repeats = append(answer.Repeats, i)
		}
	}
	return nil
}

func (m methods) Await(call Call, answer *Answer) error {
	answer.Refusal = m.store.Await(call.End)
	return nil
}

// A Remote is the store.Store that another process offers with [Serve].
type Remote struct{ client *rpc.Client }

// NewRemote calls over link. Closing the link ends the calls that are running.
func NewRemote(link io.ReadWriteCloser) *Remote { return &Remote{rpc.NewClient(link)} }

func (r *Remote) call(method string, call Call) Answer {
	var answer Answer
	if err := r.client.Call(service+"."+method, call, &answer); err != nil {
		return Answer{Refusal: route.Errorf(http.StatusServiceUnavailable, "spool_failed", "the process that has the spool does not answer: %v", err)}
	}
	return answer
}

// Down implements store.Store.
func (r *Remote) Down() *route.Error { return r.call("Down", Call{}).Refusal }

// Put implements store.Store.
func (r *Remote) Put(records []spool.Record) (end uint64, refusal *route.Error) {
	events := make([]Event, len(records))
	for i, record := range records {
		events[i] = Event{Time: record.Time, Tag: record.Tag, Data: record.Data}
	}
	answer := r.call("Put", Call{Events: events})
	for _, i := range answer.Repeats {
		records[i].Data = nil
	}
	return answer.End, answer.Refusal
}

// Await implements store.Store.
func (r *Remote) Await(end uint64) *route.Error { return r.call("Await", Call{End: end}).Refusal }
