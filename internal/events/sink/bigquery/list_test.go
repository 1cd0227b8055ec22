package bigquery

import (
	"bytes"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery/bigquerytest"
	"hotpath/internal/events/sink/bigquery/rest"
)

func (r *rig) openList() sink.ListStore { return &listStore{r.client(), r.config.Location} }

func TestTheListIsKeptWholeAndFromAnalysts(t *testing.T) {
	r := newRig(t)
	l := r.openList()
	found, err := l.Read(t.Context(), "")
	require.NoError(t, err)
	assert.Zero(t, found)

	version := ""
	for _, list := range [][]byte{bytes.Repeat([]byte("0123456"), listPieceSize/3), []byte("short")} {
		version, err = l.Write(t.Context(), version, list)
		require.NoError(t, err)
		found, err = l.Read(t.Context(), "")
		require.NoError(t, err)
		assert.True(t, found.Version == version && bytes.Equal(list, found.Parts[0]))
	}
	found, err = l.Read(t.Context(), version)
	require.NoError(t, err)
	assert.Empty(t, found.Parts)

	dataset, err := r.client().Dataset(t.Context(), listDataset)
	require.NoError(t, err)
	require.Len(t, dataset.Access, 1)
	assert.Contains(t, string(dataset.Access[0]), "projectOwners")

	r.Edit(listDataset, listTable, func(t *bigquerytest.Table) { t.Rows = nil })
	_, err = l.Write(t.Context(), "", []byte("again"))
	require.NoError(t, err, "a list that was deleted is written again")
	assert.Len(t, r.Table(listDataset, listTable).Rows, 1)
}

func TestOnlyOneWriterReplacesAVersionOfTheList(t *testing.T) {
	r := newRig(t)
	results := make([]error, 4)
	var writers sync.WaitGroup
	for i := range results {
		l := r.openList()
		writers.Go(func() { _, results[i] = l.Write(t.Context(), "", []byte{byte(i)}) })
	}
	writers.Wait()
	found, err := r.openList().Read(t.Context(), "")
	require.NoError(t, err)
	for i, err := range results {
		if byte(i) == found.Parts[0][0] {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, sink.ErrListChanged)
		}
	}
}

func TestOnlyADenialLetsLoadingGoOnWithoutTheList(t *testing.T) {
	r := newRig(t)
	for reason, isDenial := range map[string]bool{rest.AccessDenied: true, rest.QuotaExceeded: false} {
		r.Break(faults{Request: func(*http.Request) *rest.Error { return &rest.Error{Status: http.StatusForbidden, Reason: reason} }})
		_, err := r.openList().Read(t.Context(), "")
		if require.Error(t, err); isDenial {
			assert.ErrorIs(t, err, sink.ErrListDenied)
		} else {
			assert.NotErrorIs(t, err, sink.ErrListDenied)
		}
	}
}
