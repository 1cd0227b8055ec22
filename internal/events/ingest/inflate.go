package ingest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/budget"
	"hotpath/internal/platform/route"
)

const (
	// A body whose key is inside it may inflate this far, which covers any SDK's batch, or to this
	// many times its size. Beyond that it would cost us far more than it cost its sender.
	keylessInflation, keylessRatio = 512 << 10, 32
	// One that goes further and has no valid key after all closes the inflationGate for this long.
	inflationPause = 5 * time.Second
)

var (
	errInflated       = route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the body is over %d MiB after decompression", event.MaxBodySize>>20)
	errInflationPause = route.Errorf(http.StatusServiceUnavailable, "busy",
		"the body inflates to over %d times its size before its write key; send the key as the Basic user name, or try again", keylessRatio)
)

// An inflationGate lets honest bodies inflate as far as any, even with the key at their end, while
// those with no valid key can do so only once in a while.
type inflationGate struct{ closedUntil atomic.Pointer[time.Time] }

func (g *inflationGate) isOpen() bool {
	until := g.closedUntil.Load()
	return until == nil || time.Now().After(*until)
}

func (g *inflationGate) close() { g.closedUntil.Store(new(time.Now().Add(inflationPause))) }

var inflaters = sync.Pool{New: func() any { return new(gzip.Reader) }}

// inflate replaces sub.body with what it inflates to.
func (sub *submission) inflate() *route.Error {
	inflated, err := sub.readGzip()
	if errors.Is(err, io.EOF) && inflated != nil {
		sub.loan.GiveBack(sub.body)
		sub.body = inflated
		return nil
	}
	defer sub.loan.GiveBack(inflated)
	if refusal, ok := errors.AsType[*route.Error](err); ok {
		return refusal
	}
	if errors.Is(err, budget.ErrExhausted) {
		return errBusy
	}
	if errors.Is(err, budget.ErrOverLimit) {
		return errInflated
	}
	if inflated != nil {
		sub.searchForKey(inflated.Bytes)
	}
	return invalidBody("the body is not valid gzip: %v", err)
}

// readGzip returns as much as it has inflated, and io.EOF if that is all.
func (sub *submission) readGzip() (inflated *budget.Buffer, err error) {
	inflater := inflaters.Get().(*gzip.Reader)
	defer inflaters.Put(inflater)
	compressed := bytes.NewReader(sub.body.Bytes)
	defer compressed.Reset(nil) // The pooled inflater still points to it.
	if err := inflater.Reset(compressed); err != nil {
		return nil, err
	}

	allowance := max(keylessInflation, keylessRatio*len(sub.body.Bytes))
	if sub.source == nil && allowance < event.MaxBodySize {
		inflated, err = sub.loan.ReadUpTo(nil, inflater, allowance)
		if err != nil {
			return inflated, err
		}
		if !sub.service.inflation.isOpen() {
			return inflated, errInflationPause
		}
		sub.passedGate = true
	}
	return sub.loan.ReadAtMost(inflated, inflater, event.MaxBodySize)
}
