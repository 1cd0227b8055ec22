package fetch

import "time"

const (
	// A third attempt is for when the hedge stalls too. If one read in a hundred stalls, that
	// happens to one batch in a hundred.
	maxParallelAttempts = 3
	minHedgeDelay       = 10 * time.Millisecond
	slowDownPause       = 5 * time.Second
	hedgeBurst          = 50
	// hedgeSavings is what a store starts with, and keeps back for the reads that are most overdue.
	hedgeSavings = 8
	// estimateEvery is how many reads pass between estimates.
	estimateEvery = 32
)

// hedging knows how long reads take, and decides when one deserves another attempt.
type hedging struct {
	times               samples
	delay, median, mean time.Duration
	tokenBucket         tokenBucket
	pausedUntil         time.Time
}

func newHedging(percent float64) hedging {
	// Until there are reads to go by, assume S3 within a region.
	h := hedging{delay: 100 * time.Millisecond, median: 20 * time.Millisecond, mean: 25 * time.Millisecond}
	if percent > 0 {
		h.tokenBucket = tokenBucket{tokens: hedgeSavings, most: hedgeBurst, rate: percent / 100}
	}
	return h
}

func (h *hedging) observe(took time.Duration) {
	h.times.add(took)
	if h.times.count%estimateEvery != 0 {
		return
	}
	sorted := h.times.sorted()
	var sum time.Duration
	for _, t := range sorted {
		sum += t
	}
	h.median, h.mean = quantile(sorted, 0.5), sum/time.Duration(len(sorted))
	// The median bounds the delay: from below for a store so even that a hedge could not win, and
	// from above for one at which over one read in twenty stalls.
	h.delay = max(minHedgeDelay, h.median*5/4, min(quantile(sorted, 0.95), 4*h.median))
}

// allow spends a hedge on a flight of the given age, if it may. When many reads are a little late
// at once, they must not take the last tokens from the one among them that has really stalled.
func (h *hedging) allow(age time.Duration, now time.Time) bool {
	keep := 0.0
	switch {
	case now.Before(h.pausedUntil):
		return false
	case age < 2*h.delay:
		keep = hedgeSavings - 1
	case age < 4*h.delay:
		keep = hedgeSavings / 2
	}
	return h.tokenBucket.spend(keep)
}

func (h *hedging) pause(now time.Time) { h.pausedUntil = now.Add(slowDownPause) }

// A tokenBucket is one that events fill, and not time, so it is a share of the traffic.
type tokenBucket struct{ tokens, most, rate float64 }

func (b *tokenBucket) earn() { b.tokens = min(b.tokens+b.rate, b.most) }

// spend takes a token if that leaves at least keep.
func (b *tokenBucket) spend(keep float64) bool {
	if b.tokens-1 < keep {
		return false
	}
	b.tokens--
	return true
}
