package live

import (
	"fmt"
	"strings"

	"hotpath/internal/platform/route"
)

// A subscription is one document in one stream.
type subscription struct {
	viewer   *viewer
	document *document // nil once refused
	// allowedBy is the entry whose rules the viewer has passed.
	allowedBy *entry
	// has is the id of the client's version.
	has string
	// index is its place among the document's subscriptions, whose lock guards it.
	index int32
	told  condition
}

func (v *viewer) subscribe(s *subscription, wanted wish) *route.Error {
	s.viewer = v
	if len(wanted.has) == idLength {
		s.has = strings.Clone(wanted.has) // The clone lets go of the request's head.
	}
	if v.isMultiplexed {
		s.told = untold
	}
	for {
		d, refusal := v.part.find(wanted.name, v.credentials)
		if refusal != nil {
			return refusal
		}
		// It fails only if the document was let go just now. The next find loads it anew.
		if d.subscribe(s) {
			v.subscribed++
			return nil
		}
	}
}

var conditionFields = [...]string{
	fresh:     `"stale":false`,
	stale:     `"stale":true`,
	noVersion: `"stale":true,"no_version":true`,
	missing:   `"stale":true,"no_version":true,"missing":true`,
	withdrawn: `"stale":true,"no_version":true,"missing":true`,
}

// nextOf returns what the client should get next of one document: a message, another event, or neither.
func (v *viewer) nextOf(s *subscription) (m *message, notice []byte) {
	d := s.document
	if d == nil {
		return nil, nil
	}
	current := d.state.Load()
	e := current.feed.entry
	if e != s.allowedBy || current.removed {
		refusal := v.checkAgain(d.name, current)
		if refusal != nil {
			d.unsubscribe(s)
			v.subscribed--
			return nil, v.appendRefusal(nil, d.name, refusal)
		}
		s.allowedBy = e
	}

	if newest := current.version; newest != nil && newest.id != s.has {
		m, count := newest.snapshot, e.metrics.snapshots
		if v.patches && newest.patch != nil && newest.base == s.has {
			m, count = newest.patch, e.metrics.patches
		}
		s.has = newest.id
		if s.told.isAbsent() {
			s.told = noVersion // Or it would not be told if the document went again.
		}
		count.add(len(m.text))
		return m, nil
	}
	// A stream of several documents says nothing of one until there is something to say.
	isEarly := s.told == untold && current.firstRead != nil
	if isEarly || current.condition() == s.told {
		return nil, nil
	}
	s.told = current.condition()
	// A node that has just loaded a name cannot know that it was withdrawn, but the viewer's version
	// shows it. A stream of several documents leaves that to live.js, which allows for a node that lags.
	if s.told == withdrawn || s.told == missing && s.has != "" && !v.isMultiplexed {
		notice = v.appendNotice(nil, "removed", d.name, `"removed":true`)
	}
	if s.told.isAbsent() {
		s.has = "" // The client drops its version, and needs it whole if it returns.
	}
	return nil, v.appendNotice(notice, "status", d.name, conditionFields[s.told])
}

// checkAgain applies the rules of a state that the viewer has not been checked against.
func (v *viewer) checkAgain(name string, s *state) *route.Error {
	if s.removed {
		return unknownDocument(name)
	}
	before := v.credentials.expires
	refusal := v.credentials.check(s.feed.entry, name)
	if !v.credentials.expires.Equal(before) {
		v.scheduleExpiry()
	}
	return refusal
}

func (v *viewer) appendRefusal(b []byte, name string, refusal *route.Error) []byte {
	return v.appendNotice(b, "refused", name, `"error":`+string(route.Marshal(refusal)))
}

// appendNotice appends an event whose data is an object with the given members.
func (v *viewer) appendNotice(b []byte, kind, name, members string) []byte {
	if v.isMultiplexed {
		members = `"name":` + string(route.Marshal(name)) + "," + members
	}
	return fmt.Appendf(b, "event: %s\ndata: {%s}\n\n", kind, members)
}
