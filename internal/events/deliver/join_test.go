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
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/spool"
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
	t       *testing.T
	shelf   *shelf
	canJoin bool
	file    jsongz.Writer
	joined  int
}

func (s *gzipSink) Policy() deliver.Policy {
	return deliver.Policy{MaxBytes: 1 << 20, Linger: time.Second, Window: time.Hour, Exact: true}
}

func (s *gzipSink) Add(r deliver.Record)        { s.file.Add(r.Line) }
func (s *gzipSink) CanJoin() bool               { return s.canJoin }
func (s *gzipSink) Check(context.Context) error { return nil }
func (s *gzipSink) Close()                      {}

func (s *gzipSink) Join(lines jsongz.Part) {
	s.file.Join(lines)
	s.joined++
}

func (s *gzipSink) Flush(_ context.Context, b deliver.Batch) error {
	s.shelf.mu.Lock()
	defer s.shelf.mu.Unlock()
	name, _, _ := strings.Cut(b.Name, "-replay-")
	s.shelf.names = append(s.shelf.names, name)
	s.shelf.lines = append(s.shelf.lines, testbed.GzipLines(s.t, s.file.Finish()))
	s.shelf.joined += s.joined
	s.joined = 0
	return nil
}

// The blocks straddle the limit of a batch, the turn of an hour and the start of a replay.
func TestJoiningBlocksChangesNoBatch(t *testing.T) {
	for name, filter := range map[string]deliver.FilterConfig{"unfiltered": {}, "filtered": {Events: []string{"kept"}}} {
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
				o.Sinks = []deliver.Config{{Name: "archive", Filter: filter, BackEnd: sinktest.BackEnd(func(deliver.OpenOptions) (deliver.Sink, error) {
					return &gzipSink{t: t, shelf: got, canJoin: canJoin}, nil
				})}}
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
			assert.Greater(t, len(plain.names), 4)
			assert.Equal(t, plain.names, joining.names)
			assert.True(t, slices.EqualFunc(plain.lines, joining.lines, slices.Equal))
			assert.Zero(t, plain.joined)
			assert.Equal(t, name == "unfiltered", joining.joined > 10)
		})
	}
}
