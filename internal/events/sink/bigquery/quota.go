package bigquery

import (
	"context"
	"os"
	"sync"
	"time"

	"hotpath/internal/platform/backoff"
)

// maxDailyBatches keeps even a sink of one table under BigQuery's 11,000 changes a day to a partitioned table.
const maxDailyBatches = 10_000

// A quota keeps a node's load jobs within a number for any 24 hours. A fifth of them may be run at once,
// as for a backlog, and the rest are earned evenly over the day. Any goroutine may use it.
type quota struct {
	// each is the time that earns one load, and credit that which earns the fifth.
	each, credit time.Duration
	// leastLoads is what a batch counts for, however few it has.
	leastLoads int
	// file is empty, and its time of modification is earnedAt. Through it a restart, a replay and an import
	// all draw on one account. Where it cannot be used, the sink keeps count by itself.
	file string

	mu sync.Mutex
	// earnedAt is when all the loads so far will have been earned.
	earnedAt time.Time
	// loads counts those of the batch in hand, and lastLoads those of the one before.
	loads, lastLoads int
}

func newQuota(dailyLoads int, file string) *quota {
	const day = 24 * time.Hour
	return &quota{
		each: day * 5 / 4 / time.Duration(dailyLoads), credit: day / 4,
		leastLoads: (dailyLoads + maxDailyBatches - 1) / maxDailyBatches, file: file,
	}
}

// admit waits until one more load is allowed, and counts it until undo is called.
func (q *quota) admit(ctx context.Context) (undo func(), err error) {
	undo = func() { q.count(-1) }
	if err := backoff.Sleep(ctx, q.count(1)-q.credit); err != nil {
		undo()
		return nil, err
	}
	return undo, nil
}

// count returns how long it will now take to earn all loads.
func (q *quota) count(loads int) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.countLocked(loads)
}

func (q *quota) countLocked(loads int) time.Duration {
	if info, err := os.Stat(q.file); err == nil && info.ModTime().After(q.earnedAt) {
		q.earnedAt = info.ModTime()
	}
	// No more is ever owed than by loads that wait their turn, unless the clock has been set back.
	now := time.Now()
	owed := min(max(q.earnedAt.Sub(now), 0), q.credit+4*maxJobs*q.each) + time.Duration(loads)*q.each
	q.earnedAt = now.Add(owed)
	q.loads += loads
	_ = os.Chtimes(q.file, now, q.earnedAt)
	return owed
}

// isSpent reports whether loads have to wait.
func (q *quota) isSpent() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Until(q.earnedAt) > q.credit
}

// share makes the file. A command does not, since it may run as another user than the server.
func (q *quota) share() {
	if file, err := os.OpenFile(q.file, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
}

func (q *quota) endBatch() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.loads > 0 {
		q.countLocked(max(q.leastLoads-q.loads, 0))
	}
	q.loads, q.lastLoads = 0, q.loads
}

// stretch is how long a batch must last to earn as many loads as the last one took. It is 0 while half of
// the credit is left.
func (q *quota) stretch() time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Until(q.earnedAt) < q.credit/2 {
		return 0
	}
	return time.Duration(max(q.lastLoads, q.loads, q.leastLoads)) * q.each
}
