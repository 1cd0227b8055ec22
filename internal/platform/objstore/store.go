package objstore

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// A Store is a place whose objects can be listed, replaced and removed. It is for commands, so it
// retries what may pass, Get included, for a limited time. It is safe for concurrent use, and what
// a method has done is durable when it returns.
type Store interface {
	Reader

	// List yields the objects below dir, which is "" or ends in a slash, in the order of their keys
	// and from the key from on. It leaves out what is hidden: the keys that have, below dir, a
	// segment that starts with a dot. An error ends the sequence.
	List(ctx context.Context, dir, from string) iter.Seq2[Entry, error]

	// Open makes an object of any size ready to read. One that is not there gives ErrMissing.
	Open(ctx context.Context, key string) (File, error)

	// Upload stores what write writes. After an error or a crash the key may hold a part of it, so
	// an object that others read is uploaded elsewhere and then moved.
	Upload(ctx context.Context, key string, write func(io.Writer) error) error

	// Move makes an object appear whole under another key. It gives ErrMissing if from is not there.
	// After an error or a crash both keys may have it.
	Move(ctx context.Context, from, to string) error

	// Swap stores data only if the object's ETag is still etag or, for "", if there is no object.
	// Otherwise it gives ErrChanged, as it may when its own answer was lost. It returns the new ETag.
	// Some services ignore the condition; see [CheckSwap].
	Swap(ctx context.Context, key, etag string, data []byte) (string, error)

	// Delete removes objects, and empty folders by a key that ends in a slash. Those that are
	// missing are no error.
	Delete(ctx context.Context, keys ...string) error
}

// An Entry is an object in a listing.
type Entry struct {
	Key  string
	Size int64
	// Modified is when it was last written, and zero if that is not known.
	Modified time.Time `xml:"LastModified"`
}

// A File is an open object.
type File struct {
	*io.SectionReader
	io.Closer
}

var (
	// ErrChanged means that the condition of a Swap did not hold.
	ErrChanged = errors.New("the object has changed")
	// ErrUnconditional means that a store cannot do a Swap.
	ErrUnconditional = errors.New("the store has no conditional writes (If-Match and If-None-Match on a PUT)")
)

// CheckSwap returns ErrUnconditional for a store that lets a Swap through which it should refuse.
// It leaves a small object at key. Several processes may check with the same key at once.
func CheckSwap(ctx context.Context, store Store, key string) error {
	data := []byte("This file tests conditional writes.\n")
	_, err := store.Swap(ctx, key, "", data)
	if err != nil && !errors.Is(err, ErrChanged) {
		return err
	}
	for _, wrongETag := range []string{"", `"00000000000000000000000000000000"`} {
		_, err := store.Swap(ctx, key, wrongETag, data)
		if err == nil {
			return ErrUnconditional
		}
		if !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return nil
}

// Exists reports whether a store has an object.
func Exists(ctx context.Context, store Reader, key string) (bool, error) {
	_, err := store.Get(ctx, key, GetOptions{MaxSize: 0})
	switch {
	case err == nil, errors.Is(err, ErrTooLarge):
		return true, nil
	case errors.Is(err, ErrMissing):
		return false, nil
	}
	return false, err
}

// ConcernsOneObject reports whether, after this error of Open, other objects are still worth trying.
func ConcernsOneObject(err error) bool {
	return errors.Is(err, ErrMissing) || errors.Is(err, ErrForbidden) || errors.Is(err, ErrInvalid)
}
