package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/route"
)

// A lineStore keeps what it is given, but for the first record, which it takes for a repeat.
type lineStore struct {
	store.Store
	lines []string
}

func (s *lineStore) Put(records []spool.Record) (uint64, *route.Error) {
	records[0].Data = nil
	for _, r := range records[1:] {
		s.lines = append(s.lines, string(r.Data))
	}
	return 7, nil
}

func TestAPredecessorsRequestsCannotStoreWhatWasErasedSince(t *testing.T) {
	list, err := erased.Open(disktest.New(), "/data")
	require.NoError(t, err)
	change := list.List().NewChange(time.Now(), func(id string) []string { return []string{id} })
	change.Erase(erased.User, "ann")
	require.NoError(t, list.Merge(change.List()))

	const bob = `{"userId":"bob"}`
	next := new(lineStore)
	records := []spool.Record{{Data: []byte(`{"userId":"ann"}`)}, {Data: []byte(`{"userId":"repeat"}`)}, {Data: []byte(bob)}}
	ticket, refusal := store.WithoutErased(next, list).Put(records)
	require.Nil(t, refusal)
	assert.EqualValues(t, 7, ticket)
	assert.Equal(t, []string{bob}, next.lines)
	assert.Equal(t, []spool.Record{{}, {}, {Data: []byte(bob)}}, records)
}
