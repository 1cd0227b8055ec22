package live

import (
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A Problem is why the last read gave no version.
type Problem struct {
	// Document is the one that was read. It is the pattern itself if no particular one was.
	Document string `json:"document"`
	Reason   string `json:"reason"`
	Message  string `json:"message"`
	// Since is when reads began to fail.
	Since time.Time `json:"since"`
}

func (p *Problem) Error() string { return p.Message }

func (e *entry) newProblem(document string, err error) *Problem {
	return &Problem{Document: document, Reason: reasonFor(err), Message: err.Error(), Since: time.Now()}
}

// following dates p from the problem before it, which may be nil, and returns p.
func (p *Problem) following(earlier *Problem) *Problem {
	if earlier != nil {
		p.Since = earlier.Since
	}
	return p
}

// A problemLog tells of one entry's problems. However its source flaps and however many documents
// fail, it settles at one warning a minute, and one line when that problem is over.
type problemLog struct {
	log               *slog.Logger
	warning, recovery string
	limit             *rate.Limiter

	mu     sync.Mutex
	warned *Problem // nil once it is over
	// unlogged counts the failures since the last warning.
	unlogged int
}

func (l *problemLog) init(log *slog.Logger, warning, recovery string) {
	l.log, l.warning, l.recovery = log, warning, recovery
	l.limit = rate.NewLimiter(rate.Every(time.Minute), 3)
}

// failed is called for every failure, so a problem that had to wait its turn is logged if it lasts.
func (l *problemLog) failed(p *Problem, details ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isKnown := l.warned != nil && l.warned.Reason == p.Reason
	if isKnown || !l.limit.Allow() {
		l.unlogged++
		return
	}
	l.log.With("name", p.Document, "reason", p.Reason, "error", p.Message, "failures_not_logged", l.unlogged).Warn(l.warning, details...)
	l.warned, l.unlogged = p, 0
}

func (l *problemLog) recovered(document string) {
	if l.forget(document) {
		l.log.Info(l.recovery, "name", document)
	}
}

// forget reports whether the last warning was of this document, and lets the next one be logged.
func (l *problemLog) forget(document string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.warned == nil || l.warned.Document != document {
		return false
	}
	l.warned = nil
	return true
}
