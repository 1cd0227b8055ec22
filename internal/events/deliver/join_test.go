package deliver_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/jsongz"
	"hotpath/internal/testbed"
)

// A shelf has the batches that its sinks have flushed.
type shelf struct {
	mu     sync.Mutex
	names  []string
	lines  [][]string
	joined int
}

type gzipSink struct {
	t      *testing.T
	shelf  *shelf
	file   jsongz.Writer
	joined int
}

func (s *gzipSink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: 1 << 20, Linger: time.Second, Exact: true}
}

func (s *gzipSink) Add(r sink.Record)           { s.file.Add(r.Line) }
func (s *gzipSink) Check(context.Context) error { return nil }
func (s *gzipSink) Close()                      {}

type joiningSink struct{ *gzipSink }

func (s joiningSink) Join(lines jsongz.Part, earliest, latest int64) bool {
	if hour := time.Hour.Milliseconds(); earliest/hour != latest/hour {
		return false
	}
	s.file.Join(lines)
	s.joined++
	return true
}

func (got *shelf) backEnd(t *testing.T, canJoin bool) sinktest.BackEnd {
	return func(sink.OpenOptions) (sink.Sink, error) {
		if canJoin {
			return joiningSink{&gzipSink{t: t, shelf: got}}, nil
		}
		return &gzipSink{t: t, shelf: got}, nil
	}
}

func (s *gzipSink) Send(_ context.Context, r sink.Request) error {
	s.shelf.mu.Lock()
	defer s.shelf.mu.Unlock()
	name, _, _ := strings.Cut(r.Batch.Name, "-replay-")
	s.shelf.names = append(s.shelf.names, name)
	s.shelf.lines = append(s.shelf.lines, testbed.GzipLines(s.t, s.file.Finish()))
	s.shelf.joined += s.joined
	s.joined = 0
	return nil
}

// The blocks straddle the limit of a batch, the turn of an hour and the start of a replay.
func TestJoiningBlocksChangesNoBatch(t *testing.T) {
	for name, chosen := range map[string]filter.Config{"unfiltered": {}, "filtered": {Events: []string{"kept"}}} {
		inBubble(t, name, func(t *testing.T) {
			n := openSpool(t, disktest.New())
			began := time.Now()
			require.NoError(t, n.spool.Append(func(g *spool.Group) {
				for i := range 4000 {
					line := fmt.Appendf(nil, `{"type":"track","event":%q,"n":%d,"pad":"%01000d"}`, []string{"kept", "other"}[i%2], i, 0)
					g.Add(spool.Record{Time: began.Add(time.Duration(i) * 2 * time.Second).UnixMilli(), Data: line})
				}
			}))
			time.Sleep(time.Second)

			deliverTo := func(canJoin bool) *shelf {
				got := new(shelf)
				n := openSpool(t, n.fs.PowerLoss(nil))
				o := n.options()
				o.Sinks = []deliver.Config{{Name: "archive", Filter: chosen, BackEnd: got.backEnd(t, canJoin)}}
				var err error
				n.Service, err = deliver.Start(o)
				require.NoError(t, err)
				time.Sleep(time.Minute)
				require.NoError(t, n.replay("archive", began.Add(10*time.Minute)))
				time.Sleep(time.Minute)
				synctest.Wait()
				n.Stop(t.Context())
				return got
			}
			plain, joining := deliverTo(false), deliverTo(true)
			assert.GreaterOrEqual(t, len(plain.names), 4)
			assert.Equal(t, plain.names, joining.names)
			assert.True(t, slices.EqualFunc(plain.lines, joining.lines, slices.Equal))
			assert.Zero(t, plain.joined)
			assert.Equal(t, name == "unfiltered", joining.joined > 10)
		})
	}
}
