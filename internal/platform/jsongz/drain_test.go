package jsongz

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADrainedFileIsWholeAndTakesLittleMemory(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var w Writer
	var file, want bytes.Buffer
	for range 50_000 {
		line := fmt.Appendf(nil, `{"messageId":"%x"}`, rng.Uint64())
		w.Add(line)
		fmt.Fprintf(&want, "%s\n", line)
		require.NoError(t, w.Drain(&file))
		require.LessOrEqual(t, w.Buffered(), 1)
	}
	file.Write(w.Finish())
	text, err := gzip.NewReader(&file)
	require.NoError(t, err)
	got, err := io.ReadAll(text)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want.Bytes(), got))
}
