package rewrite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/objstore"
)

// No name here ends as an archive's files do, so no query's pattern takes one in.
const (
	leaseKey   = ".rewrite/lease.json"
	probeKey   = ".rewrite/probe"
	stagingDir = ".rewrite/staging/"
)

const (
	leaseVersion = 1
	// maxLeaseSize holds a change of about half a million files.
	maxLeaseSize = 64 << 20
	// releaseTimeout keeps a store that is down from holding up the end of a command.
	releaseTimeout = 15 * time.Second
)

// ErrLeaseLost means that another command took the holder for dead.
var ErrLeaseLost = errors.New("another command has taken over the archive's lease; nothing is lost, so run this one again")

// A record is the lease as it is stored.
type record struct {
	Version int `json:"version"`
	// Serial gives every write an ETag of its own.
	Serial uint64 `json:"serial"`
	// Holder is zero while the lease is free.
	Holder Holder `json:"holder,omitzero"`
	// Committed is a change that may not be finished. It passes from holder to holder until it is.
	Committed *Change `json:"committed,omitzero"`
}

func loadRecord(ctx context.Context, store objstore.Store) (r record, etag string, err error) {
	object, err := store.Get(ctx, leaseKey, objstore.GetOptions{MaxSize: maxLeaseSize})
	if errors.Is(err, objstore.ErrMissing) {
		return record{Version: leaseVersion}, "", nil
	}
	if err != nil {
		return r, "", fmt.Errorf("cannot read %s: %w", leaseKey, err)
	}
	if err := json.Unmarshal(object.Body, &r); err != nil {
		return r, "", fmt.Errorf("%s is damaged; delete it while no import, compact, prune or erase runs: %w", leaseKey, err)
	}
	if r.Version != leaseVersion {
		return r, "", fmt.Errorf("%s has version %d, and this Hotpath knows version %d", leaseKey, r.Version, leaseVersion)
	}
	return r, object.ETag, nil
}

// A Lease is the right to change an archive. Its methods are safe for concurrent use.
type Lease struct {
	*Archive
	run, command string
	keys         atomic.Uint64
	stopRenewing func()

	// committing is held for the whole of a commit, since the record has room for one change.
	committing sync.Mutex
	// failure is the error of a commit. None may follow it.
	failure error

	mu     sync.Mutex
	record record
	etag   string
}

// swap writes the record over the version that was last seen.
func (l *Lease) swap(ctx context.Context) error {
	l.record.Serial++
	data, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	if len(data) > maxLeaseSize {
		l.record.Committed = nil // No later write may commit it either.
		return fmt.Errorf("the change is too large: its file names come to over %d MiB", maxLeaseSize>>20)
	}
	etag, err := l.Store.Swap(ctx, leaseKey, l.etag, data)
	if err == nil {
		l.etag = etag
	}
	return err
}

// save edits the record and writes it, unless the lease has been lost.
func (l *Lease) save(ctx context.Context, edit func(*record)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit(&l.record)
	err := l.swap(ctx)
	if !errors.Is(err, objstore.ErrChanged) {
		return err
	}
	stored, etag, err := loadRecord(ctx, l.Store)
	if err != nil {
		return err
	}
	if stored.Holder.Run != l.run {
		return ErrLeaseLost
	}
	// The change was a write of our own, whose answer was lost.
	l.etag = etag
	return l.swap(ctx)
}

// startRenewing shows those who wait that the holder is alive. A renewal that fails needs no
// report: if it costs the lease, the next commit says so.
func (l *Lease) startRenewing(ctx context.Context, every time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for backoff.Sleep(ctx, every) == nil {
			err := l.save(ctx, func(*record) {})
			if errors.Is(err, ErrLeaseLost) {
				return
			}
		}
	})
	l.stopRenewing = func() {
		cancel()
		renewing.Wait()
	}
}

// Release discards what was staged and not committed, and frees the lease. A change that could not
// be finished is left to the next holder. It returns ErrLeaseLost if the lease was not held to the
// end, in which case another command may have changed what this one read.
func (l *Lease) Release() error {
	l.stopRenewing()
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	var discardErr error
	if l.record.Committed == nil {
		discardErr = l.discard(ctx, stagingDir+l.run+"/", l.run)
	}
	err := l.save(ctx, func(r *record) { r.Holder = Holder{} })
	return errors.Join(err, discardErr)
}
