package live

import (
	"context"
	"errors"
	"io"
	"time"

	"hotpath/internal/platform/config"
)

// A BackEnd is the settings that one kind of source has for itself, beside those in [DocumentConfig].
type BackEnd interface {
	// Check validates them, and the URL. at is the group that holds the document's settings.
	Check(at config.Place, scope Scope)
	// Open touches no network, so that a source that is down cannot stop the start.
	Open(ctx context.Context, o OpenOptions) (Source, error)
}

// OpenOptions are what a source is made with.
type OpenOptions struct {
	URL config.URL
	// IsPattern says that there will be many readers.
	IsPattern bool
	// Timeout is the limit of one read.
	Timeout time.Duration
	// Clients lets the sources on one server share their connections.
	Clients *Clients
}

// A Source is where a document is kept, or all the documents of a pattern.
type Source interface {
	// Reader returns the reader of one document. It does no work.
	Reader(p Parameters) Reader
	// MaxReads is how many of its readers may read at once.
	MaxReads() int
	// Close is called once no read is running.
	Close()
}

// A Reader reads one document, and is called once at a time.
type Reader interface {
	// Read returns the document as it is now, which need not be valid, and does not change those
	// bytes afterwards. It returns by ctx's deadline if it can. It may stop reading once it has more
	// than limit bytes. Its errors hold no secrets, and after one the next Read tries afresh.
	Read(ctx context.Context, limit int64) ([]byte, error)
}

// An Announcer is a Source that can tell when a document has changed.
type Announcer interface {
	// Announce calls l, one call at a time, until ctx ends.
	Announce(ctx context.Context, l Listener)
}

// A Listener hears from an [Announcer]. Its methods do not wait.
type Listener interface {
	// Heard gets a message, which should be the name of a document.
	Heard(message string)
	// Listening gets nil when messages begin to arrive, and the cause when they cannot.
	Listening(err error)
}

// UsualMaxReads is MaxReads for a source in which each read takes a connection or a thread.
const UsualMaxReads = 32

// A Reader wraps these, so that the operator can tell them from an outage.
var (
	ErrMissing  = errors.New("the document does not exist")
	ErrTooLarge = errors.New("the document is over max_size")
	ErrNotJSON  = errors.New("the document is not JSON")
)

var (
	errEmpty     = errors.New("the document is empty")
	errNoVersion = errors.New("the document has no usable version")
	errOlder     = errors.New("the document is older than the one being served")
	errTooOld    = errors.New("the document has not changed within max_age")
	errTimeout   = errors.New("the source did not answer in time")
	errFull      = errors.New("live.max_documents are loaded, and all of them have viewers")
)

// ReadAll is Read for a source that has an io.Reader.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, limit+1))
}

const (
	reasonMissing = "missing"
	reasonTooOld  = "too_old"
)

// The reasons for which a read gives no current version, as the admin API and the metrics name them.
var reasons = []struct {
	name string
	err  error
}{
	{reasonMissing, ErrMissing}, {"too_large", ErrTooLarge}, {"not_json", ErrNotJSON}, {"empty", errEmpty},
	{"no_version", errNoVersion}, {"older", errOlder}, {"timeout", errTimeout}, {"full", errFull}, {reasonTooOld, errTooOld},
}

func reasonFor(err error) string {
	for _, r := range reasons {
		if errors.Is(err, r.err) {
			return r.name
		}
	}
	return "unavailable"
}

// isOutage reports whether a reason lies with the source as a whole, and not with one document.
func isOutage(reason string) bool { return reason == "unavailable" || reason == "timeout" }
