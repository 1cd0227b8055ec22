package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"hotpath/internal/platform/objstore"
)

// maxPageSize has room for a thousand of the longest keys, escaped.
const maxPageSize = 16 << 20

// A page is an answer to ListObjectsV2.
type page struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	Contents              []objstore.Entry
	EncodingType          string
	IsTruncated           bool
	NextContinuationToken string
}

// List implements objstore.Store.
func (s *Store) List(ctx context.Context, dir, from string) iter.Seq2[objstore.Entry, error] {
	return func(yield func(objstore.Entry, error) bool) {
		prefix := s.bucket.prefix
		// XML cannot hold every character that a key may have, hence the encoding.
		query := url.Values{"list-type": {"2"}, "prefix": {prefix + dir}, "encoding-type": {"url"}}
		// The service starts after a key, so it is given one that comes just before from.
		_, lastSize := utf8.DecodeLastRuneInString(from)
		if before := from[:len(from)-lastSize]; before > dir {
			query.Set("start-after", prefix+before)
		}
		for {
			p, err := s.readPage(ctx, query)
			if err != nil {
				yield(objstore.Entry{}, err)
				return
			}
			for _, entry := range p.Contents {
				entry.Key = strings.TrimPrefix(entry.Key, prefix)
				below := "/" + strings.TrimPrefix(entry.Key, dir)
				// Consoles make an empty object that ends in a slash to stand for a folder.
				isLeftOut := entry.Key < from || strings.Contains(below, "/.") || strings.HasSuffix(below, "/")
				if !isLeftOut && !yield(entry, nil) {
					return
				}
			}
			if !p.IsTruncated {
				return
			}
			query.Set("continuation-token", p.NextContinuationToken)
		}
	}
}

func (s *Store) readPage(ctx context.Context, query url.Values) (p page, err error) {
	err = s.do(ctx, request{method: http.MethodGet, query: query}, func(response *http.Response) error {
		p = page{}
		return xml.NewDecoder(io.LimitReader(response.Body, maxPageSize)).Decode(&p)
	})
	if err != nil {
		return p, err
	}
	if p.IsTruncated && p.NextContinuationToken == "" {
		return p, errors.New("the store cut its listing short, and gave no token to go on with")
	}
	if p.EncodingType != "url" {
		return p, nil
	}
	for i := range p.Contents {
		p.Contents[i].Key, err = url.QueryUnescape(p.Contents[i].Key)
		if err != nil {
			return p, err
		}
	}
	return p, nil
}
