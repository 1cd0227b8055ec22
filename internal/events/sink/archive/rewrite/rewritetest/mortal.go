package rewritetest

import (
	"context"
	"errors"
	"io"
	"sync"

	"hotpath/internal/platform/objstore"
)

// ErrKilled is what a [Mortal] answers once it is dead.
var ErrKilled = errors.New("the process was killed")

// A Mortal is a store as one process sees it, which is killed at a chosen step. Each write has a
// step before it and one after, and those that are not atomic have more in between.
type Mortal struct {
	objstore.Store

	mu        sync.Mutex
	stepsLeft int
}

// KillAfter returns a store that changes nothing more after that many steps.
func KillAfter(store objstore.Store, steps int) *Mortal {
	return &Mortal{Store: store, stepsLeft: steps}
}

// Killed reports whether the last step was reached.
func (m *Mortal) Killed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stepsLeft < 0
}

// steps runs the actions in turn, for as long as the process lives.
func (m *Mortal) steps(actions ...func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, action := range actions {
		m.stepsLeft--
		if m.stepsLeft < 0 {
			return ErrKilled
		}
		if err := action(); err != nil {
			return err
		}
	}
	return nil
}

// Upload may leave the start of an object.
func (m *Mortal) Upload(ctx context.Context, key string, write func(io.Writer) error) error {
	writeStart := func(w io.Writer) error {
		_, err := io.WriteString(w, "\x1f\x8b")
		return err
	}
	return m.steps(
		func() error { return m.Store.Upload(ctx, key, writeStart) },
		func() error { return m.Store.Upload(ctx, key, write) },
	)
}

// Move may leave both keys, as it does in a bucket.
func (m *Mortal) Move(ctx context.Context, from, to string) error {
	copyOnly := func() error {
		file, err := m.Open(ctx, from)
		if err != nil {
			return err
		}
		defer file.Close()
		return m.Store.Upload(ctx, to, func(w io.Writer) error {
			_, err := io.Copy(w, file)
			return err
		})
	}
	return m.steps(copyOnly, func() error { return m.Store.Move(ctx, from, to) })
}

// Swap may happen without its caller's learning of it.
func (m *Mortal) Swap(ctx context.Context, key, etag string, data []byte) (newETag string, err error) {
	swap := func() (err error) {
		newETag, err = m.Store.Swap(ctx, key, etag, data)
		return err
	}
	err = m.steps(swap, func() error { return nil })
	return newETag, err
}

// Delete may stop after any key.
func (m *Mortal) Delete(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		if err := m.steps(func() error { return m.Store.Delete(ctx, key) }); err != nil {
			return err
		}
	}
	return nil
}
