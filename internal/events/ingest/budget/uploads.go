package budget

import (
	"container/list"
	"io"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"
)

const (
	// An upload is stalled once it has sent nothing for this long, and slow once it has taken this long.
	uploadPatience = 2 * time.Second
	// evictEvery bounds the cost of looking through the uploads while requests are being refused.
	evictEvery = 50 * time.Millisecond
	// maxEvictionWait is how long a request waits for evicted uploads to give their memory back.
	maxEvictionWait = time.Second
)

// An upload is a body that is still arriving. When memory is short, it may be evicted.
type upload struct {
	body io.Reader
	// readingSince is when the Read in progress began, as a time.Duration after started, plus one.
	// It is zero between reads, when the delay is ours.
	readingSince atomic.Int64

	// These are guarded by the budget's lock.
	started time.Time
	place   *list.Element
	evicted bool
}

func (u *upload) Read(p []byte) (int, error) {
	u.readingSince.Store(int64(time.Since(u.started)) + 1)
	defer u.readingSince.Store(0)
	return u.body.Read(p)
}

func (u *upload) isStalled(now time.Time) bool {
	since := time.Duration(u.readingSince.Load())
	return since > 0 && now.Sub(u.started)-(since-1) >= uploadPatience
}

// startUpload returns the reader through which to read body, until endUpload. length may be -1.
func (l *Loan) startUpload(body io.Reader, length int) io.Reader {
	l.announced = max(length, 0)
	if _, ok := body.(route.Interrupter); !ok {
		return body
	}
	l.upload.body, l.upload.started = body, time.Now()
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.upload.place = l.budget.uploads.PushBack(l)
	return &l.upload
}

// endUpload reports whether the upload was evicted. After it, nothing interrupts the body.
func (l *Loan) endUpload() (evicted bool) {
	l.announced = 0
	if l.upload.body == nil {
		return false
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.budget.uploads.Remove(l.upload.place)
	return l.upload.evicted
}

// makeRoom evicts uploads, waits for their memory, and reports whether size more bytes then fit.
// The caller has the lock, which it lets go of meanwhile.
func (l *Loan) makeRoom(size int) bool {
	b := l.budget
	b.evict(l.share)
	if b.leaving == 0 {
		return false
	}
	timeout := time.NewTimer(maxEvictionWait)
	defer timeout.Stop()
	for b.leaving > 0 && !l.upload.evicted {
		left, timedOut := b.left, false
		b.mu.Unlock()
		select {
		case <-left:
		case <-timeout.C:
			timedOut = true
		}
		b.mu.Lock()
		if l.fits(size) {
			return true
		}
		if timedOut {
			break
		}
	}
	return false
}

// evict interrupts every upload that has stalled. Those that trickle could still fill the share
// that is short of memory, so there slow uploads keep only a quarter of the budget. The oldest stay,
// and thus some always finish.
func (b *Budget) evict(short *Share) {
	now := time.Now()
	if now.Sub(b.lastEvicted) < evictEvery {
		return
	}
	b.lastEvicted = now
	heldBySlow := 0
	for place := b.uploads.Front(); place != nil; place = place.Next() {
		l := place.Value.(*Loan)
		if now.Sub(l.upload.started) < uploadPatience {
			return // The rest are younger still.
		}
		if l.upload.evicted {
			continue
		}
		mustGo := l.upload.isStalled(now)
		if !mustGo && l.share == short {
			mustGo = heldBySlow >= b.limit/4
			heldBySlow += l.held
		}
		if mustGo {
			l.upload.evicted = true
			b.leaving++
			l.upload.body.(route.Interrupter).Interrupt()
		}
	}
}
