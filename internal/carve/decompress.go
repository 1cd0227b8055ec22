package carve

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"hotpath/internal/platform/config"
)

// decompress undoes a Content-Encoding, and fails if the result would be over limit.
func decompress(encoding string, body []byte, limit config.Size) ([]byte, error) {
	reader, err := decompressor(encoding, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	plain, _, whole, err := readAhead(reader, int64(limit))
	if err == nil && !whole {
		err = fmt.Errorf("it unpacks to more than max_body, %v", limit)
	}
	return plain, err
}

func decompressor(encoding string, body io.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(encoding) {
	case "gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "br":
		return io.NopCloser(brotli.NewReader(body)), nil
	case "zstd":
		decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("%.40q is not one of gzip, deflate, br and zstd", encoding)
}
