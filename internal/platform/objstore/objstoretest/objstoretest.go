// Package objstoretest is the behaviour that every implementation of objstore must have.
package objstoretest

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/objstore"
)

// AwkwardKeys are keys that every store can hold, and that careless escaping would change.
var AwkwardKeys = []string{
	"a b", "a+b", "a%20b", "a%2Fb", "100%", "what?x=1&y", "a#b", "a;b,c=d", "~!$'()@[]{}^`", "dots..in/..a/name..",
	"%2e%2e/x", "données/été", "e\u0301", "日本語/キー", "مرحبا", "🙂",
}

// A Store is an empty store under test.
type Store struct {
	objstore.Streamer
	objstore.Writer
	// Replace stores an object behind the implementation's back.
	Replace func(key, body string)
}

// Run checks the contract of both objstore.Streamer and objstore.Writer.
func Run(t *testing.T, s Store) {
	ctx, plain := t.Context(), objstore.GetOptions{MaxSize: 1 << 20}
	read := func(t *testing.T, key string) *objstore.Object {
		object, err := s.Get(ctx, key, plain)
		require.NoError(t, err, key)
		return object
	}
	failure := func(key string, options objstore.GetOptions) error {
		_, err := s.Get(ctx, key, options)
		return err
	}

	t.Run("a sound store passes its check", func(t *testing.T) { assert.NoError(t, s.Check(ctx)) })
	t.Run("keys are taken exactly as given", func(t *testing.T) {
		for _, key := range AwkwardKeys {
			s.Replace("theirs/"+key, key)
			require.NoError(t, s.Put(ctx, "ours/"+key, []byte(key)))
		}
		for _, key := range AwkwardKeys {
			assert.Equal(t, key, string(read(t, "theirs/"+key).Body))
			assert.Equal(t, key, string(read(t, "ours/"+key).Body))
		}
	})
	t.Run("bytes come back as stored", func(t *testing.T) {
		for key, body := range map[string]string{"empty": "", "binary": strings.Repeat("\x00\xff\r\n", 100_000)} {
			require.NoError(t, s.Put(ctx, key, []byte(body)))
			assert.Equal(t, body, string(read(t, key).Body))
		}
	})
	t.Run("a repeated Put leaves the object alone", func(t *testing.T) {
		require.NoError(t, s.Put(ctx, "repeated", []byte("ours")))
		s.Replace("repeated", "rewritten")
		require.NoError(t, s.Put(ctx, "repeated", []byte("ours")))
		assert.Equal(t, "rewritten", string(read(t, "repeated").Body))
	})
	t.Run("what is no object is missing", func(t *testing.T) {
		s.Replace("dir/file", "x")
		for _, key := range []string{"absent", "dir", "dir/", "dir/absent", "dir/file/below"} {
			assert.ErrorIs(t, failure(key, plain), objstore.ErrMissing, key)
		}
	})
	t.Run("no key leads out of the store", func(t *testing.T) {
		for _, key := range []string{"", "/", ".", "./", "..", "../x", "a/../../x", `..\x`, "a/..", "a\x00", "\xff", strings.Repeat("k", 1025)} {
			assert.ErrorIs(t, failure(key, plain), objstore.ErrInvalidKey, "%q", key)
		}
	})
	t.Run("an ETag is current until the content changes", func(t *testing.T) {
		s.Replace("changing", "one")
		conditional := objstore.GetOptions{MaxSize: 10, IfNoneMatch: read(t, "changing").ETag}
		assert.ErrorIs(t, failure("changing", conditional), objstore.ErrNotModified)
		s.Replace("changing", "two")
		assert.NoError(t, failure("changing", conditional))
	})
	t.Run("the size is limited and announced", func(t *testing.T) {
		s.Replace("five", "12345")
		assert.NoError(t, failure("five", objstore.GetOptions{MaxSize: 5}))
		assert.ErrorIs(t, failure("five", objstore.GetOptions{MaxSize: 4}), objstore.ErrTooLarge)
		noRoom := errors.New("no room")
		assert.ErrorIs(t, failure("five", objstore.GetOptions{MaxSize: 5, Reserve: func(size int64) error {
			assert.EqualValues(t, 5, size)
			return noRoom
		}}), noRoom)
	})
	t.Run("a stream gives any part, whatever range was foreseen", func(t *testing.T) {
		for key, body := range map[string]string{"digits": "0123456789", "nothing": ""} {
			s.Replace(key, body)
			for _, likely := range []string{"", "bytes=2-4", "bytes=-3", "bytes=50-", "bytes=4-2", "nonsense"} {
				stream, err := s.Stream(ctx, key, likely)
				require.NoError(t, err, likely)
				assert.Equal(t, read(t, key).Metadata, stream.Metadata)
				for _, from := range []int{min(2, len(body)), 0} {
					_, err = stream.Seek(int64(from), io.SeekStart)
					require.NoError(t, err)
					rest, err := io.ReadAll(stream)
					require.NoError(t, err)
					assert.Equal(t, body[from:], string(rest), likely)
				}
				require.NoError(t, stream.Close())
			}
		}
		_, err := s.Stream(ctx, "absent", "bytes=0-1")
		assert.ErrorIs(t, err, objstore.ErrMissing)
	})
	t.Run("a stream never mixes two versions", func(t *testing.T) {
		s.Replace("replaced", "aaaa")
		stream, err := s.Stream(ctx, "replaced", "bytes=0-1")
		require.NoError(t, err)
		defer stream.Close()
		s.Replace("replaced", "bbbbbb")
		all, err := io.ReadAll(stream)
		assert.NotContains(t, string(all), "b")
		assert.True(t, err != nil || string(all) == "aaaa")
	})
	t.Run("a cancelled Get fails", func(t *testing.T) {
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_, err := s.Get(cancelled, "five", plain)
		assert.ErrorIs(t, err, context.Canceled)
	})
}
