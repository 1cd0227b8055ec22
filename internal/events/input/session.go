package input

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/zeebo/xxh3"

	"hotpath/internal/platform/backoff"
)

const (
	// These bound the memory of what is fetched. They are of compressed bytes, and a larger batch still comes whole.
	fetchBytes, partitionFetchBytes, fetchesAtOnce = 2 << 20, 1 << 20, 3
	// fetchWait is how long a broker that has nothing keeps one of those fetches from the others.
	fetchWait = 250 * time.Millisecond

	commitEvery = 500 * time.Millisecond
	// commitPatience outlasts a rebalance, during which commits fail.
	commitPatience = 90 * time.Second
	// handOverPatience is how long partitions wait for the sinks before they pass on. A group allows a minute.
	handOverPatience = 30 * time.Second
	// leavePatience is for the last commit and for leaving the group.
	leavePatience = 1500 * time.Millisecond
)

var errSetback = errors.New("the spool lost or gave up events, so the topic is read again from the last commit")

// A session is one client's membership of the group. Whatever goes wrong with it, the next starts from
// the committed offsets.
type session struct {
	*input
	client *kgo.Client
	// ctx ends with the session, and has the failure as its cause.
	ctx context.Context
	end context.CancelCauseFunc
	// setbacks is the sinks' count at the start.
	setbacks int
	began    time.Time
	// assigned wakes the watcher.
	assigned chan struct{}
	// isIdle says that no record is in hand.
	isIdle atomic.Bool
	// pause says why nothing is being stored, or is nil.
	pause atomic.Pointer[error]

	// committing keeps a commit from arriving behind a later one.
	committing sync.Mutex

	mu         sync.Mutex
	joined     time.Time
	partitions map[int32]*partition
}

// runSession returns nil once the input is retired.
func (in *input) runSession() (err error) {
	s := &session{
		input: in, setbacks: in.service.options.Sinks.Setbacks(), began: time.Now(),
		assigned: make(chan struct{}, 1), partitions: map[int32]*partition{},
	}
	s.ctx, s.end = context.WithCancelCause(in.service.halted)
	defer s.end(nil)
	s.client, err = in.connector.NewClient(s.clientOptions()...)
	if err != nil {
		return err
	}
	in.session.Store(s)
	defer in.session.Store(nil)

	var background sync.WaitGroup
	background.Go(func() { s.end(s.watch()) })
	background.Go(func() { s.end(s.keepCommitting()) })
	reading, stop := context.WithCancel(s.ctx)
	defer stop()
	defer context.AfterFunc(in.reading, stop)()
	err = newReader(s).run(reading)
	if in.reading.Err() != nil && s.ctx.Err() == nil {
		s.leave()
	}
	s.end(err)
	s.client.CloseAllowingRebalance()
	background.Wait()
	if in.reading.Err() != nil {
		return nil
	}
	return context.Cause(s.ctx)
}

func (s *session) clientOptions() []kgo.Opt {
	oldest := kgo.NewOffset().AtStart()
	return []kgo.Opt{
		kgo.WithContext(s.ctx), kgo.ConsumeTopics(s.connector.Name), kgo.ConsumeStartOffset(oldest), kgo.ConsumeResetOffset(oldest),
		kgo.MetadataMaxAge(15 * time.Second), // to notice new partitions
		// A transaction's markers take up offsets, which would otherwise stay as lag.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(partitionFetchBytes), kgo.MaxConcurrentFetches(fetchesAtOnce), kgo.FetchMaxWait(fetchWait),

		kgo.ConsumerGroup(s.config.Group), kgo.InstanceID(s.instanceID()), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(s.config.SessionTimeout), kgo.HeartbeatInterval(s.config.SessionTimeout / 10),
		kgo.OnPartitionsAssigned(s.onAssigned), kgo.OnOffsetsFetched(s.onOffsets), kgo.OnPartitionsRevoked(s.onRevoked),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { s.drop(s.revoke(lost)) }),
	}
}

// instanceID makes this a static member. It has the topic, since such a member's return starts no rebalance.
func (s *session) instanceID() string {
	return fmt.Sprintf("hotpath-%s-%016x", s.service.options.ID, xxh3.HashString(s.connector.Name))
}

func (s *session) onAssigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.joined.IsZero() {
		s.joined = time.Now()
	}
	for _, id := range added[s.connector.Name] {
		s.partitions[id] = newPartition(id)
	}
	if len(added) > 0 {
		s.log.Info("the group has given this node partitions", "partitions", added[s.connector.Name])
	}
}

func (s *session) onOffsets(_ context.Context, _ *kgo.Client, offsets *kmsg.OffsetFetchResponse) error {
	for _, topic := range offsets.Topics {
		for _, committed := range topic.Partitions {
			if p := s.partition(committed.Partition); p != nil && committed.ErrorCode == 0 {
				p.begin(committed.Offset)
			}
		}
	}
	select {
	case s.assigned <- struct{}{}:
	default:
	}
	return nil
}

// onRevoked gets what was read to the sinks and commits it, so that the next reader repeats nothing.
func (s *session) onRevoked(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
	gone := s.revoke(revoked)
	if len(gone) == 0 || ctx.Err() != nil {
		return
	}
	s.awaitSinks(gone)
	if err := s.commit(ctx, client); err != nil {
		s.log.Warn("cannot commit before partitions pass on, so their last events will be read again", "error", err)
	}
	s.drop(gone)
	s.log.Info("the group has taken partitions from this node", "partitions", revoked[s.connector.Name])
}

func (s *session) revoke(ids map[string][]int32) (gone []*partition) {
	for _, id := range ids[s.connector.Name] {
		if p := s.partition(id); p != nil {
			p.revoke()
			gone = append(gone, p)
		}
	}
	return gone
}

func (s *session) drop(gone []*partition) {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range gone {
		delete(s.partitions, p.id)
	}
}

func (s *session) partition(id int32) *partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.partitions[id]
}

// held also says since when the group has had this member, which is zero until then.
func (s *session) held() (_ []*partition, joined time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.partitions)), s.joined
}

// awaitSinks returns once they have all that was read from some partitions, or will not have it soon.
func (s *session) awaitSinks(partitions []*partition) {
	var awaited uint64
	for _, p := range partitions {
		awaited = max(awaited, p.awaits())
	}
	sinks := s.service.options.Sinks
	sinks.Hurry(awaited)
	for began := time.Now(); sinks.Delivered() < awaited && s.ctx.Err() == nil; {
		isHopeless := sinks.Down() != nil || time.Since(began) > handOverPatience
		if isHopeless && !s.isStopping.Load() || backoff.Sleep(s.service.drained, 10*time.Millisecond) != nil {
			return
		}
	}
}

func (s *session) keepCommitting() error {
	for succeeded := time.Now(); backoff.Sleep(s.ctx, commitEvery) == nil; {
		err := s.commit(s.ctx, s.client)
		_, isRefusal := errors.AsType[*kerr.Error](err)
		isPassing := !isRefusal || kerr.IsRetriable(err) || errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration)
		switch {
		case err == nil:
			succeeded = time.Now()
		case errors.Is(err, errSetback):
			return err
		case !isPassing || time.Since(succeeded) > commitPatience:
			return fmt.Errorf("cannot commit the offsets of the group %s: %w", s.config.Group, err)
		}
	}
	return nil
}

// commit tells the group how far the required sinks have come.
func (s *session) commit(ctx context.Context, client *kgo.Client) (err error) {
	s.committing.Lock()
	defer s.committing.Unlock()
	sinks := s.service.options.Sinks
	delivered := sinks.Delivered()
	if sinks.Setbacks() != s.setbacks {
		return errSetback
	}
	offsets := map[int32]kgo.EpochOffset{}
	partitions, _ := s.held()
	for _, p := range partitions {
		if offset, isDue := p.due(delivered); isDue {
			offsets[p.id] = offset
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Wait.Timeout)
	defer cancel()
	client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{s.connector.Name: offsets},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			if err = failure; err != nil {
				return
			}
			for _, topic := range response.Topics {
				for _, answer := range topic.Partitions {
					if refusal := kerr.ErrorForCode(answer.ErrorCode); refusal != nil {
						err = refusal
					} else if p := s.partition(answer.Partition); p != nil {
						p.setCommitted(offsets[p.id].Offset)
					}
				}
			}
		})
	return err
}

// leave hands the partitions on at once. The client does not do that for a static member.
func (s *session) leave() {
	partitions, _ := s.held()
	s.awaitSinks(partitions)
	defer time.AfterFunc(leavePatience, func() { s.end(nil) }).Stop()
	if err := s.commit(s.ctx, s.client); err != nil {
		s.log.Warn("cannot commit the last offsets, so the last events will be read again", "error", err)
	}
	s.drop(partitions)
	member, _ := s.client.GroupMetadata()
	if member == "" || s.client.LeaveGroupContext(s.ctx) != nil {
		return
	}
	request := &kmsg.LeaveGroupRequest{
		Group: s.config.Group, MemberID: member, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member, InstanceID: new(s.instanceID())}},
	}
	_, _ = s.connector.Ask(s.ctx, s.client, request) // Otherwise the partitions pass on after session_timeout.
}
