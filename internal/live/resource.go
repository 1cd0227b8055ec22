package live

import (
	"bytes"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"hotpath/internal/platform/route"
)

// A resource is a body in each encoding that makes it smaller.
type resource struct {
	contentType string
	body        []byte
	gzip, zstd  []byte // nil if no smaller
	hash        string
	// A strong tag may stand for one sequence of bytes only, so the compressed ones get the weak.
	strongTag, weakTag string
}

// zstdEncoder is made on first use, as it holds megabytes. Browsers refuse a window over 8 MiB.
var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true)) // The options are valid.
	return encoder
})

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func newResource(body []byte, hash, contentType string) resource {
	r := resource{contentType: contentType, body: body, hash: hash, strongTag: `"` + hash + `"`, weakTag: `W/"` + hash + `"`}

	zipped := gzipped(body)
	if len(zipped) < len(body) {
		r.gzip = bytes.Clone(zipped) // The clone has no room to spare.
	}
	packed := zstdEncoder().EncodeAll(body, make([]byte, 0, len(zipped)))
	if len(packed) < len(body) {
		r.zstd = bytes.Clone(packed)
	}
	return r
}

func gzipped(body []byte) []byte {
	var zipped bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	defer w.Reset(nil) // Or the pool would keep the buffer.
	w.Reset(&zipped)
	_, _ = w.Write(body) // A buffer takes everything.
	_ = w.Close()
	return zipped.Bytes()
}

// serve answers with the smallest encoding that the client takes, or 304 if it has any of them.
func (res *resource) serve(w *route.Reply, r *route.Request) {
	body, encoding, tag := res.body, "", res.strongTag
	if accepted := r.Header("Accept-Encoding"); accepted != "" {
		if res.gzip != nil && route.Accepts(accepted, "gzip") {
			body, encoding, tag = res.gzip, "gzip", res.weakTag
		}
		if res.zstd != nil && len(res.zstd) < len(body) && route.Accepts(accepted, "zstd") {
			body, encoding, tag = res.zstd, "zstd", res.weakTag
		}
	}
	w.Add("ETag", tag)
	w.Add("Vary", "Accept-Encoding")
	if hasVersion(r, res.hash) {
		w.Status = http.StatusNotModified
		return
	}
	w.Add("Content-Type", res.contentType)
	if encoding != "" {
		w.Add("Content-Encoding", encoding)
	}
	w.Body = body
}

// hasVersion finds a hash however a proxy has dressed it: in a list, with W/, with -gzip after it.
func hasVersion(r *route.Request, hash string) bool {
	known := r.Header("If-None-Match")
	return known == "*" || strings.Contains(known, hash)
}
