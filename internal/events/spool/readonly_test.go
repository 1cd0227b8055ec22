package spool

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/disk/disktest"
)

func TestAReadOnlySpoolGivesWhatOpenWouldAndChangesNothing(t *testing.T) {
	fs := disktest.New()
	addKiB(t, open(t, fs, small), 20)
	fs = fs.PowerLoss(nil)
	segments := filesLike(fs, ".seg")
	edit(t, fs, segments[0], flip(2000))
	edit(t, fs, segments[len(segments)-1], func(b []byte) []byte { return b[:len(b)-10] })

	fs.SetFault(func(op, name string) error {
		assert.Contains(t, []string{"open", "read", "size", "list"}, op, name)
		return nil
	})
	l, err := OpenReadOnly(fs, "/spool", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	got, gaps := readWithGaps(t, l.(*Log), Position{})
	fs.SetFault(nil)
	want, wantGaps := readWithGaps(t, open(t, fs, small), Position{})
	require.Len(t, want, 18)
	assert.Equal(t, want, got)
	assert.Equal(t, wantGaps, gaps)

	_, err = OpenReadOnly(fs, "/mistyped", slog.New(slog.DiscardHandler))
	assert.ErrorContains(t, err, "cannot open the spool")
}
