package rejected

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
)

// IDsIn returns the ids of the event in a line of a file.
func IDsIn(text []byte) event.IDs {
	r, err := Parse(text)
	if errors.Is(err, errNoRecord) {
		return event.Line(text).IDs()
	}
	return event.Line(r.Body).IDs()
}

// Scrub returns what may stay of a line of a file once these ids are erased: all of it, nothing, or
// its reason and size.
func Scrub(text []byte, ids erased.Set) []byte {
	r, err := Parse(text)
	isRecord := !errors.Is(err, errNoRecord)
	if !isRecord { // A crash or an edit has left it.
		r.Body = text
	}
	switch {
	case r.isSearchable() && !ids.OwnsSent(r.Body, r.Envelope):
		return text
	case r.isSearchable() || !isRecord:
		return nil
	}
	r.withhold()
	return r.line().text
}

// isSearchable reports whether a search for ids would find them. What does not parse may be in any
// encoding, and so may be anyone's.
func (r *Rejection) isSearchable() bool {
	return isObjectOrEmpty(r.Body) && isObjectOrEmpty(r.Envelope)
}

func isObjectOrEmpty(text jsontext.Value) bool {
	return len(text) == 0 || text.Kind() == '{' && text.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// withhold leaves only the reason and the size.
func (r *Rejection) withhold() {
	r.WithheldBytes = max(r.WithheldBytes, len(r.Body))
	r.Body, r.Envelope = nil, nil
}

// screen reports whether a rejection may be kept under a list, and withholds what cannot be searched.
func (r *Rejection) screen(list *erased.List) (mayStay bool) {
	if list.IsEmpty() {
		return true
	}
	if !r.isSearchable() {
		r.withhold()
	}
	return !list.At(r.ReceivedAt.UnixMilli()).OwnsSent(r.Body, r.Envelope)
}
