package input

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/ingest"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/goruntime"
)

// lookAgain is how often a paused input looks whether it may go on.
const lookAgain = 20 * time.Millisecond

// A reader moves a session's records into the spool: each partition's in order, and several partitions
// at once, so that they share the cores and the syncs.
type reader struct {
	session *session
	// feeds has those that are not in use.
	feeds chan *ingest.Feed
}

func newReader(s *session) *reader {
	r := &reader{session: s, feeds: make(chan *ingest.Feed, min(4*goruntime.Cores(), 32))}
	for range cap(r.feeds) {
		r.feeds <- s.service.options.Intake.NewFeed()
	}
	return r
}

// run reads until ctx ends, or the client reports a failure.
func (r *reader) run(ctx context.Context) error {
	s := r.session
	for {
		s.isIdle.Store(true)
		fetches := s.client.PollFetches(ctx)
		s.isIdle.Store(false)
		var storing errgroup.Group
		fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
			if p := s.partition(fetched.Partition); p != nil && len(fetched.Records) > 0 {
				storing.Go(func() error { return r.store(ctx, p, &fetched.FetchPartition) })
			}
		})
		// The records are now tied to the accounts that they were fetched for. Holding the group up for
		// longer would have a node that is paused thrown out of it.
		s.client.AllowRebalance()
		if err := storing.Wait(); err != nil || ctx.Err() != nil {
			return err
		}
		for _, failed := range fetches.Errors() {
			if loss, ok := errors.AsType[*kgo.ErrDataLoss](failed.Err); ok {
				s.log.Warn("the broker has lost records that it had served; reading goes on from where its log now ends", "error", loss)
				continue
			}
			return fmt.Errorf("cannot read %s in the group %s: %w", s.connector.Name, s.config.Group, failed.Err)
		}
	}
}

func (r *reader) store(ctx context.Context, p *partition, fetched *kgo.FetchPartition) error {
	s, records := r.session, fetched.Records
	// Offsets also skip where a transaction was aborted, which is no loss.
	s.lose(p.id, p.startsAt(min(fetched.LogStartOffset, records[0].Offset)))
	p.endsAt(max(fetched.LastStableOffset, records[len(records)-1].Offset+1), time.Now())

	feed := <-r.feeds
	defer func() { r.feeds <- feed }()
	for len(records) > 0 {
		if err := r.awaitRoom(ctx); err != nil {
			return err
		}
		stored, err := r.storeSome(feed, p, records)
		if err != nil {
			s.pause.Store(&err)
			_ = backoff.Sleep(ctx, lookAgain) // awaitRoom sees its end.
		}
		records = records[stored:]
	}
	return nil
}

// storeSome stores the first records, and returns how many are done with.
func (r *reader) storeSome(feed *ingest.Feed, p *partition, records []*kgo.Record) (n int, err error) {
	s, o := r.session, &r.session.service.options
	s.storing.RLock()
	defer s.storing.RUnlock()
	p.storing.Lock()
	defer p.storing.Unlock()
	if p.isRevoked || s.reading.Err() != nil {
		return len(records), nil
	}
	if err := feed.Begin(s.config.Source); err != nil {
		return 0, err
	}
	message := ingest.Message{Topic: s.connector.Name, Partition: p.id}
	for ; n < len(records) && !feed.IsFull(); n++ {
		if record := records[n]; !record.Attrs.IsControl() {
			message.Value, message.Time, message.Offset = record.Value, record.Timestamp, record.Offset
			feed.Add(&message)
		}
	}
	end, invalid, err := feed.Store(func(events []spool.Record) (uint64, error) { return o.Store.PutFor(o.Sinks, events) })
	if err != nil {
		return 0, err
	}
	p.stored(records[n-1], end)
	s.counts.read.Add(int64(n))
	s.counts.rejected.Add(int64(invalid))
	return n, nil
}

// awaitRoom returns once the spool takes events, and few enough wait in it. What lies in Kafka can go to
// any loader, and what lies here only to this one's sinks.
func (r *reader) awaitRoom(ctx context.Context) error {
	s, o := r.session, &r.session.service.options
	limit := uint64(s.config.MaxPending)
	for hurried := uint64(0); ctx.Err() == nil; {
		delivered := o.Sinks.Delivered()
		head, _ := o.Spool.Head()
		err := o.Spool.Trouble()
		if err == nil && head.Seq < delivered+limit {
			s.pause.Store(nil)
			return nil
		}
		if err == nil {
			err = fmt.Errorf("%d events wait for a required sink, and max_pending is %d", head.Seq-delivered, limit)
		}
		s.pause.Store(&err)
		// A sink must not wait for its batch to fill while the input waits for the sink. Another
		// partition may take the room that one hurry makes.
		if delivered >= hurried {
			hurried = delivered + (head.Seq-delivered)/2 + 1
			o.Sinks.Hurry(hurried)
		}
		_ = backoff.Sleep(ctx, lookAgain) // The loop looks again.
	}
	return ctx.Err()
}
