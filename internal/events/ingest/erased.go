package ingest

import (
	"slices"

	"hotpath/internal/events/event"
)

// watchForErased has the parser mark erased users' events. It sees their ids before any rule
// hashes them, so a new hash_key lifts nothing.
func (sub *submission) watchForErased() {
	list := sub.service.options.Erased.List()
	if list.IsEmpty() {
		return
	}
	receivedAt := sub.arrival.ReceivedAt.UnixMilli()
	sub.arrival.IsErased = func(ids event.IDs) bool { return list.HidesIDs(ids, receivedAt) }
}

// dropErased leaves out the events of erased users, which are acknowledged like any other.
func (sub *submission) dropErased() {
	if sub.arrival.IsErased == nil {
		return
	}
	sub.events = slices.DeleteFunc(sub.events, func(e event.Event) bool {
		// The operator may have had only the hash to give.
		isErased := e.Erased || sub.settings.hashesIDs && sub.arrival.IsErased(event.Line(e.Line).IDs())
		if isErased {
			sub.settings.byName[e.Source].counters.erased.Inc()
		}
		return isErased
	})
}
