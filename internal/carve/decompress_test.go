package carve

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachContentEncodingIsUndoneWithinTheLimit(t *testing.T) {
	plain := bytes.Repeat([]byte("0123456789"), 100)
	var packed bytes.Buffer
	zstandard, err := zstd.NewWriter(&packed)
	require.NoError(t, err)
	for encoding, w := range map[string]io.WriteCloser{
		"GZip": gzip.NewWriter(&packed), "deflate": zlib.NewWriter(&packed), "br": brotli.NewWriter(&packed), "zstd": zstandard,
	} {
		packed.Reset()
		_, err := w.Write(plain)
		require.NoError(t, err)
		require.NoError(t, w.Close())

		got, err := decompress(encoding, packed.Bytes(), 1000)
		require.NoError(t, err, encoding)
		assert.Equal(t, plain, got, encoding)
		_, err = decompress(encoding, packed.Bytes(), 999)
		assert.ErrorContains(t, err, "more than max_body", encoding)
		_, err = decompress(encoding, packed.Bytes()[:packed.Len()/2], 1000)
		assert.Error(t, err, "%s that is cut short", encoding)
	}
	_, err = decompress("compress", plain, 1000)
	assert.ErrorContains(t, err, `"compress" is not one of`)
}
