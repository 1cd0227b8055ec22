package rewrite

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/objstore"
)

// DefaultWait is how long commands wait for the lease unless they are told otherwise.
const DefaultWait = 30 * time.Minute

const defaultExpiry = 30 * time.Second

// Options say who wants the lease.
type Options struct {
	// Command is a word in lower case, such as "compact". It shows in file names and to those who wait.
	Command string
	// Wait is how long to wait for a holder that is alive.
	Wait time.Duration
	// Waiting, if set, is told of each holder that is waited for.
	Waiting func(Holder)
	// Expiry is how long a lease may go without renewal before it is taken over. It defaults to 30 s.
	Expiry time.Duration
}

// A Leaser is a sink with files of its own, which takes their lease by itself to erase or prune.
type Leaser interface {
	// LeaseWith says how it is to take the lease. By default it waits in silence, for [DefaultWait].
	LeaseWith(o Options)
}

// A Holder is the process that has a lease.
type Holder struct {
	Run     string    `json:"run"`
	Command string    `json:"command"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Since   time.Time `json:"since"`
}

func (h Holder) String() string {
	return fmt.Sprintf("`hotpath %s` (process %d on %s, since %s)", h.Command, h.PID, h.Host, h.Since.Format(time.RFC3339))
}

// hasEnded spares the wait for a holder that was killed on this host. Where two containers share a
// host name it may be wrong, and the holder then fails at its next commit.
func (h Holder) hasEnded(thisHost string) bool {
	if h.Host != thisHost {
		return false
	}
	process, err := os.FindProcess(h.PID)
	if err != nil {
		return true
	}
	defer process.Release() //nolint:errcheck // It only closes a handle.
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func randomName() string {
	var name [8]byte
	_, _ = rand.Read(name[:]) // It never fails.
	return hex.EncodeToString(name[:])
}

// Acquire waits for the lease, and then finishes or discards what the last holder left. The caller
// must call [Lease.Release].
func (a *Archive) Acquire(ctx context.Context, o Options) (*Lease, error) {
	if err := objstore.CheckSwap(ctx, a.Store, probeKey); err != nil {
		return nil, fmt.Errorf("cannot take the archive's lease: %w", err)
	}
	o.Expiry = cmp.Or(o.Expiry, defaultExpiry)
	l := &Lease{Archive: a, run: randomName(), command: o.Command}
	previous, err := l.take(ctx, o)
	if err != nil {
		return nil, fmt.Errorf("cannot take the archive's lease: %w", err)
	}
	l.startRenewing(ctx, o.Expiry/6)
	if err := l.recover(ctx, previous); err != nil {
		_ = l.Release() // The first error says more.
		return nil, fmt.Errorf("cannot finish what the last command left: %w", err)
	}
	return l, nil
}

// take returns the run that held the lease and did not release it, if any.
func (l *Lease) take(ctx context.Context, o Options) (previous string, err error) {
	host, _ := os.Hostname() // It only informs, and saves a wait.
	polls := backoff.Policy{First: 10 * time.Millisecond, Max: min(time.Second, o.Expiry)}
	giveUp := time.Now().Add(o.Wait)
	// The clocks of two hosts may differ, so a lease's age is counted from when it was first seen.
	var seenETag, announced string
	var seenAt time.Time
	for poll := 0; ; poll++ {
		current, etag, err := loadRecord(ctx, l.Store)
		if err != nil {
			return "", err
		}
		holder := current.Holder
		if holder.Run == l.run { // The answer to the last Swap was lost.
			l.record, l.etag = current, etag
			return previous, nil
		}
		renewed := etag != seenETag && holder.Run == announced
		if etag != seenETag {
			seenETag, seenAt = etag, time.Now()
		}

		switch {
		case holder.Run == "", holder.hasEnded(host), time.Since(seenAt) >= o.Expiry:
			previous = holder.Run
			l.record = current
			l.record.Holder = Holder{l.run, o.Command, host, os.Getpid(), time.Now().UTC().Truncate(time.Second)}
			l.etag = etag
			err := l.swap(ctx)
			if !errors.Is(err, objstore.ErrChanged) {
				return previous, err
			}
		// Only a renewal shows that the holder is alive. One that is dead is outwaited, whatever the limit.
		case renewed && !time.Now().Before(giveUp):
			return "", fmt.Errorf("%v still has it after %v", holder, o.Wait)
		case holder.Run != announced:
			announced = holder.Run
			if o.Waiting != nil {
				o.Waiting(holder)
			}
		}
		if err := backoff.Sleep(ctx, polls.Pause(poll)); err != nil {
			return "", err
		}
	}
}
