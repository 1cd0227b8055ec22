package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"hotpath/internal/platform/objstore"
)

// maxPageSize has room for a thousand of the longest keys, escaped.
const maxPageSize = 16 << 20

// directorySuffix ends the name of a directory bucket, as S3 Express One Zone has them.
const directorySuffix = "--x-s3"

// A page is an answer to ListObjectsV2.
type page struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	Contents              []objstore.Entry
	Folders               []string `xml:"CommonPrefixes>Prefix"`
	EncodingType          string
	IsTruncated           bool
	NextContinuationToken string
}

// List implements objstore.Store.
func (s *Store) List(ctx context.Context, dir, from string) iter.Seq2[objstore.Entry, error] {
	return func(yield func(objstore.Entry, error) bool) {
		list := s.listInOrder
		if strings.HasSuffix(s.bucket.name, directorySuffix) {
			list = s.walk
		}
		err := list(ctx, dir, from, func(entry objstore.Entry) bool {
			below := "/" + strings.TrimPrefix(entry.Key, dir)
			// Consoles make an empty object that ends in a slash to stand for a folder.
			isLeftOut := entry.Key < from || strings.Contains(below, "/.") || strings.HasSuffix(below, "/")
			return isLeftOut || yield(entry, nil)
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(objstore.Entry{}, err)
		}
	}
}

// errEnough ends a listing whose caller wants no more.
var errEnough = errors.New("the listing was stopped")

func (s *Store) listInOrder(ctx context.Context, dir, from string, visit func(objstore.Entry) bool) error {
	query := url.Values{}
	// The service starts after a key, so it is given one that comes just before from.
	_, lastSize := utf8.DecodeLastRuneInString(from)
	if before := from[:len(from)-lastSize]; before > dir {
		query.Set("start-after", s.bucket.prefix+before)
	}
	return s.eachEntry(ctx, dir, query, visit)
}

// walk is listInOrder for a directory bucket, which lists in any order and cannot start at a key. It
// reads and sorts one folder at a time.
func (s *Store) walk(ctx context.Context, dir, from string, visit func(objstore.Entry) bool) error {
	var entries []objstore.Entry
	err := s.eachEntry(ctx, dir, url.Values{"delimiter": {"/"}}, func(entry objstore.Entry) bool {
		entries = append(entries, entry)
		return true
	})
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b objstore.Entry) int { return strings.Compare(a.Key, b.Key) })
	for _, entry := range entries {
		isFolder := strings.HasSuffix(entry.Key, "/") && entry.Key != dir
		if !isFolder && !visit(entry) {
			return errEnough
		}
		if isFolder && (entry.Key >= from || strings.HasPrefix(from, entry.Key)) {
			if err := s.walk(ctx, entry.Key, from, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachEntry visits what all the pages of one listing have.
func (s *Store) eachEntry(ctx context.Context, dir string, query url.Values, visit func(objstore.Entry) bool) error {
	query.Set("list-type", "2")
	query.Set("prefix", s.bucket.prefix+dir)
	query.Set("encoding-type", "url") // XML cannot hold every character that a key may have.
	for {
		p, err := s.readPage(ctx, query)
		if err != nil {
			return err
		}
		for _, entry := range p.Contents {
			entry.Key = strings.TrimPrefix(entry.Key, s.bucket.prefix)
			if !visit(entry) {
				return errEnough
			}
		}
		if !p.IsTruncated {
			return nil
		}
		query.Set("continuation-token", p.NextContinuationToken)
	}
}

// readPage adds the page's folders to its Contents, as keys that end in a slash.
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
	for _, folder := range p.Folders {
		p.Contents = append(p.Contents, objstore.Entry{Key: folder})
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
