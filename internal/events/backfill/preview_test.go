package backfill

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/sink"
)

// counting shows one request for all the events that it is given, and cannot be opened.
type counting struct{ sink.BackEnd }

func (counting) Traits() sink.Traits { return sink.Traits{} }

func (counting) Preview(_ context.Context, o sink.OpenOptions, records []sink.Record, show func([]byte) error) error {
	return show(fmt.Appendf(nil, "%s %d", o.Name, len(records)))
}

func TestPreviewShowsTheRequestsOfASinkThatHasThem(t *testing.T) {
	text := strings.Repeat(`{"userId":"u","event":"E"}`+"\n", previewEvents+2)
	in, err := Find(t.Context(), []string{Stdin}, FindOptions{Stdin: strings.NewReader(text)})
	require.NoError(t, err)
	var shown []string
	summary, err := Preview(t.Context(), in, PreviewOptions{
		ReadOptions: ReadOptions{Progress: func(int) {}}, Source: "web", Intake: new(ingest.Config).Chain, Erased: new(erased.List),
		Sink: &deliver.Config{Name: "crm", BackEnd: counting{}},
		Show: func(request []byte) error {
			shown = append(shown, string(request))
			return nil
		},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"crm 1000", "crm 2"}, shown)
	assert.Equal(t, PreviewSummary{Read: 1002, Shown: 1002}, summary)
}
