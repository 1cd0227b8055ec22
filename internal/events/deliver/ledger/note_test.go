package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

func TestANoteKeepsTheReleasedFormOfAReplay(t *testing.T) {
	n := readNote(spool.Mark{Note: `{"since_ms":5,"until_seq":1,"until_offset":214,"run":"abc"}`})
	n.Batch.Sink = "d"
	assert.JSONEq(t, `{"since_ms":5,"until_seq":1,"run":"abc","batch":{"sink":"d"}}`, string(route.Marshal(n)))
}
