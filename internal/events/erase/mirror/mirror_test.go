package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/erase/mirror"
	"hotpath/internal/events/sink"
)

// A shelf is a back end whose list is in memory.
type shelf struct {
	sink.BackEnd
	deadline time.Duration

	mu     sync.Mutex
	list   sink.StoredList
	writes int
	err    error
}

func (s *shelf) OpenList(context.Context, sink.OpenOptions) (sink.ListStore, error) { return s, nil }
func (s *shelf) Deadline() time.Duration                                            { return s.deadline }
func (s *shelf) Close()                                                             {}

func (s *shelf) Read(context.Context, string) (sink.StoredList, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list, s.err
}

func (s *shelf) Write(_ context.Context, over string, list []byte) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if over != s.list.Version {
		return "", sink.ErrListChanged
	}
	s.writes++
	s.list = sink.StoredList{Version: fmt.Sprint(s.writes), Parts: [][]byte{list}}
	return s.list.Version, nil
}

func (s *shelf) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

// node returns the mirror of a process that has erased these users.
func (s *shelf) node(t *testing.T, users ...string) (*mirror.Mirror, *erased.Store) {
	change := new(erased.List).NewChange(time.Now(), func(id string) []string { return []string{id} })
	for _, user := range users {
		change.Erase(erased.User, user)
	}
	own := erased.InMemory(change.List())
	m, err := mirror.Open(t.Context(), s, sink.OpenOptions{Log: slog.New(slog.DiscardHandler)}, own)
	require.NoError(t, err)
	return m, own
}

func TestNodesComeToOneListAndThenWriteNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(shelf)
		var lists []*erased.Store
		for _, users := range [][]string{{"ann"}, {"bob"}, {"carol"}, nil} {
			m, own := s.node(t, users...)
			lists = append(lists, own)
			go m.Watch(t.Context(), func() {})
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		for _, own := range lists {
			assert.Equal(t, 3, own.List().Summary().IDs)
		}
		assert.LessOrEqual(t, s.writes, 3)
	})
}

func TestALongUploadGoesOnOnlyWhileItsLooksFindNothingNew(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*testing.T, *shelf)
		isCutOff  bool
	}{
		"nothing happens": {func(*testing.T, *shelf) {}, false},
		"it is denied":    {func(_ *testing.T, s *shelf) { s.fail(sink.ErrListDenied) }, false},
		"its looks fail":  {func(_ *testing.T, s *shelf) { s.fail(errors.New("down")) }, true},
		"an erasure": {func(t *testing.T, s *shelf) {
			other, _ := s.node(t, "ann")
			assert.NoError(t, other.Push(t.Context()))
		}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &shelf{deadline: 8 * time.Second}
			m, _ := s.node(t)
			var changed time.Time
			err := m.Guard(t.Context(), func(ctx context.Context, _ string) error {
				time.Sleep(time.Minute + time.Second)
				c.meanwhile(t, s)
				changed = time.Now()
				select {
				case <-time.After(time.Minute):
				case <-ctx.Done():
				}
				return ctx.Err()
			})
			assert.Equal(t, c.isCutOff, err != nil, name)
			assert.Equal(t, c.isCutOff, time.Since(changed) < m.Settle(), name)
			assert.Equal(t, name == "it is denied", m.Denial() != nil, name)
		})
	}
}

func TestNothingIsSentWhileTheListCannotBeRead(t *testing.T) {
	s := &shelf{deadline: time.Minute, list: sink.StoredList{Version: "1", Parts: [][]byte{[]byte("damaged")}}}
	m, _ := s.node(t)
	err := m.Guard(t.Context(), func(context.Context, string) error { panic("it was sent") })
	assert.ErrorContains(t, err, "not a whole list of erased ids")
}
