package ledger

import (
	"github.com/go-json-experiment/json"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A note is what a cursor has beside its positions, as JSON.
type note struct {
	Replay Replay  `json:",embed"` //nolint:staticcheck // The linter does not know this option of the JSON package.
	Batch  Promise `json:"batch,omitzero"`
}

// A Replay is stored in its cursor, and so goes on after a restart.
type Replay struct {
	// Since and Until bound receivedAt, in Unix milliseconds. Until is exclusive.
	Since    int64  `json:"since_ms,omitzero"`
	Until    int64  `json:"until_ms,omitzero"`
	UntilSeq uint64 `json:"until_seq,omitzero"`
	// Run is random. It keeps an archive from taking the replay's files for ones that it has.
	Run string `json:"run,omitzero"`
}

// StartAt is the first mark of the replay's cursor.
func (r Replay) StartAt(from spool.Position) spool.Mark {
	return spool.Mark{At: from, Note: note{Replay: r}.String()}
}

// A Promise has what it takes, beside its range and the filters, to make a batch again as it was.
type Promise struct {
	// Sink is the name in the batch's own. Changing its case leaves a sink the same.
	Sink   string `json:"sink,omitzero"`
	Format string `json:"format,omitzero"`
	// First, Last and Time are the rest of its name: its first and last record, and the first one's
	// receivedAt in Unix milliseconds. A promise of an earlier release has none of them.
	First uint64 `json:"first,omitzero"`
	Last  uint64 `json:"last,omitzero"`
	Time  int64  `json:"time_ms,omitzero"`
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

func (n note) String() string {
	if n == (note{}) {
		return ""
	}
	return string(route.Marshal(n))
}
