package s3

import (
	"context"
	"net/http"
	"strings"

	"hotpath/internal/platform/objstore"
)

// Get implements objstore.Reader.
func (b *Bucket) Get(ctx context.Context, key string, options objstore.GetOptions) (*objstore.Object, error) {
	if err := objstore.CheckKey(key); err != nil {
		return nil, err
	}
	header := http.Header{}
	if options.IfNoneMatch != "" {
		header.Set("If-None-Match", options.IfNoneMatch)
	}
	response, err := b.send(ctx, http.MethodGet, key, header, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified && options.IfNoneMatch != "" {
		return nil, &objstore.NotModified{CacheControl: metadataOf(response).CacheControl}
	}
	if response.StatusCode != http.StatusOK {
		return nil, readRefusal(response)
	}
	body, err := options.ReadBody(response.Body, response.ContentLength)
	if err != nil {
		return nil, err
	}
	return &objstore.Object{Body: body, Metadata: metadataOf(response)}, nil
}

func metadataOf(response *http.Response) objstore.Metadata {
	h := response.Header
	modified, _ := http.ParseTime(h.Get("Last-Modified")) // It is zero if there is none.
	return objstore.Metadata{
		ETag:            h.Get("Etag"),
		ContentType:     h.Get("Content-Type"),
		ContentEncoding: h.Get("Content-Encoding"),
		CacheControl:    strings.Join(h.Values("Cache-Control"), ","),
		Modified:        modified,
	}
}
