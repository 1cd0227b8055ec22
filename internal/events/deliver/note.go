package deliver

import (
	"github.com/go-json-experiment/json"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A note is what a loop keeps in its cursor beside the positions, as JSON.
type note struct {
	Replay replay  `json:",embed"` //nolint:staticcheck // The linter does not know this option of the JSON package.
	Batch  promise `json:"batch,omitzero"`
}

// A promise has what it takes, beside its range and the filters, to make a batch again as it was.
type promise struct {
	// Sink is the name in the batch's own. Changing its case leaves a sink the same.
	Sink   string `json:"sink,omitzero"`
	Format string `json:"format,omitzero"`
	// SentBelow says that the destination has the batch's records below this number.
	SentBelow uint64 `json:"sent_below,omitzero"`
}

// readNote returns the zero note for a mark that has none.
func readNote(mark spool.Mark) note {
	var n note
	if json.Unmarshal([]byte(mark.Note), &n) != nil {
		return note{}
	}
	return n
}

func (l *loop) hasPromise() bool { return l.mark.At.Before(l.mark.Promised) }

// promise binds the loop to the batch that has just been read, unless it is bound to it already.
func (l *loop) promise() {
	if !l.hasPromise() {
		l.mark.Promised = l.reader.Position()
		l.setPromise(promise{Sink: l.destination.settings.Name, Format: l.destination.format()})
	}
}

func (l *loop) setPromise(p promise) {
	if p == l.note.Batch {
		return
	}
	l.note.Batch = p
	l.mark.Note = ""
	if l.note != (note{}) {
		l.mark.Note = string(route.Marshal(l.note))
	}
}
