package kafka

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An orderGuard keeps the client from acting on a broker's answer until all of a piece is buffered.
//
// A failure takes along only what is buffered behind it in its partition, so a record that is
// buffered afterwards would overtake the failed ones. Manual flushing does not rule that out: a new
// client learns of the partitions, and fills their buffers, while it flushes.
type orderGuard struct {
	piece atomic.Pointer[guardedPiece]
}

// The client buffers records in order, so a piece is buffered once its last record is.
type guardedPiece struct {
	last     *kgo.Record
	buffered chan struct{}
	once     sync.Once
}

var (
	_ kgo.HookProduceRecordPartitioned = (*orderGuard)(nil)
	_ kgo.HookBrokerRead               = (*orderGuard)(nil)
)

// holdUntil holds back answers until release is called with this record.
func (g *orderGuard) holdUntil(last *kgo.Record) {
	g.piece.Store(&guardedPiece{last: last, buffered: make(chan struct{})})
}

// release takes each record that is buffered, and each that fails, since it may never have been.
func (g *orderGuard) release(r *kgo.Record) {
	if piece := g.piece.Load(); r == piece.last {
		piece.once.Do(func() { close(piece.buffered) })
	}
}

// OnProduceRecordPartitioned implements kgo.HookProduceRecordPartitioned.
func (g *orderGuard) OnProduceRecordPartitioned(r *kgo.Record, _ int32) { g.release(r) }

// OnBrokerRead implements kgo.HookBrokerRead. The client looks at the answer after it returns.
func (g *orderGuard) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if piece := g.piece.Load(); piece != nil && kmsg.Key(key) == kmsg.Produce {
		<-piece.buffered
	}
}
