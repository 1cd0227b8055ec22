package s3

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/post"

	"github.com/aws/smithy-go/encoding/httpbinding"
)

// A request is one call on the bucket.
type request struct {
	method string
	// path is a whole key, prefix included, or "" for the bucket itself.
	path   string
	query  url.Values
	header http.Header
	body   payload
}

// A payload is a request's body, which can be sent more than once.
type payload struct {
	content io.ReaderAt
	size    int64
	sha256  [sha256.Size]byte
}

func payloadOf(data []byte) payload {
	return payload{bytes.NewReader(data), int64(len(data)), sha256.Sum256(data)}
}

// send makes one request for a key, and returns the response whatever its status.
func (b *Bucket) send(ctx context.Context, method, key string, header http.Header, body []byte) (*http.Response, error) {
	return b.roundTrip(ctx, request{method: method, path: b.prefix + key, header: header, body: payloadOf(body)})
}

func (b *Bucket) roundTrip(ctx context.Context, r request) (*http.Response, error) {
	credentials, err := b.credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("no AWS credentials: %w", err)
	}
	out, err := http.NewRequestWithContext(ctx, r.method, "", http.NoBody)
	if err != nil {
		return nil, err
	}
	*out.URL = b.base
	out.URL.Path += r.path
	out.URL.RawPath = httpbinding.EscapePath(out.URL.Path, false)
	out.URL.RawQuery = r.query.Encode()
	out.Header = r.header
	if body := r.body; body.size > 0 {
		out.ContentLength = body.size
		out.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(body.content, 0, body.size)), nil
		}
		out.Body, _ = out.GetBody()
	}

	// The service checks the body against this, so no other checksum is needed.
	hash := hex.EncodeToString(r.body.sha256[:])
	out.Header.Set("X-Amz-Content-Sha256", hash)
	if err := b.signer.SignHTTP(ctx, credentials, out, hash, b.service, b.region, time.Now()); err != nil {
		return nil, err
	}
	// These stay out of the signature, since Google's front end rewrites them. Google also unpacks
	// a gzipped object for a client that does not accept gzip.
	out.Header.Set("User-Agent", "hotpath")
	encoding := "identity"
	if b.google {
		encoding = "gzip"
	}
	out.Header.Set("Accept-Encoding", encoding)
	// No redirect is followed, since the signature holds for this address alone.
	response, err := b.transport.RoundTrip(out)
	if err != nil {
		return nil, fmt.Errorf("no answer from the store: %w", post.Redact(err))
	}
	if response.StatusCode == http.StatusBadRequest && isExpiredToken(response) {
		awsclient.Invalidate(b.credentials, credentials)
	}
	return response, nil
}

// isExpiredToken reads a refusal, and leaves it to be read again.
func isExpiredToken(response *http.Response) bool {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalSize))
	_ = response.Body.Close() // It was only read.
	response.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte("<Code>ExpiredToken</Code>"))
}
