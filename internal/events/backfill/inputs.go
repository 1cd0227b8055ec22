package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

var (
	// Firehose ends its objects' names with a UUID, and no extension unless they are compressed.
	eventFile = regexp.MustCompile(`(?i)(\.(json|jsonl|ndjson|gz|parquet)|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	partition = regexp.MustCompile(`(?:^|/)(dt=[^/]+/hour=[^/]+/)[^/]+$`)
)

// A Range is a stretch of receivedAt that leaves out Until. A zero end is open.
type Range struct{ Since, Until time.Time }

func (r Range) overlaps(from, until time.Time) bool {
	return (r.Since.IsZero() || until.After(r.Since)) && (r.Until.IsZero() || from.Before(r.Until))
}

func (r Range) has(t time.Time) bool { return r.overlaps(t, t.Add(time.Nanosecond)) }

// mayBeIn is false for a file in an archive's partition for another time.
func (r Range) mayBeIn(name string) bool {
	match := partition.FindStringSubmatch(filepath.ToSlash(name))
	if match == nil {
		return true
	}
	hour := rewrite.HourOf(match[1])
	return hour.IsZero() || r.overlaps(hour, hour.Add(time.Hour))
}

// FindOptions say how paths are read.
type FindOptions struct {
	Range Range
	Stdin io.Reader
	// OpenBucket returns the store of a URL such as s3://bucket.
	OpenBucket func(context.Context, config.URL) (objstore.Store, error)
}

// Inputs are the files that some paths stand for. Their names are not kept, since there may be
// millions: each folder is listed once for these counts, and again when it is read.
type Inputs struct {
	// Files will be read. Size is their bytes as stored, or -1 if one is a pipe.
	Files int
	Size  int64
	// OutOfRange counts the files whose partition cannot match.
	OutOfRange int
	// Ignored counts the files in folders whose names are not those of event files, such as FirstIgnored.
	Ignored      int
	FirstIgnored string

	options FindOptions
	roots   []root
}

// An input is one file. It is an object in a store, or else a stream.
type input struct {
	// name is how the user knows it.
	name  string
	store objstore.Store
	entry objstore.Entry
	// listed says that it was found in a folder, and not named.
	listed bool
	err    error
}

// A root yields the files of one path. An input with an error ends it.
type root func(context.Context) iter.Seq[input]

// Find looks at the paths, each a file, a folder, [Stdin] or an s3:// URL.
func Find(ctx context.Context, paths []string, o FindOptions) (*Inputs, error) {
	in := &Inputs{options: o}
	for _, name := range paths {
		r, err := in.rootOf(ctx, name)
		if err != nil {
			return nil, err
		}
		if err := in.count(ctx, name, r); err != nil {
			return nil, err
		}
		in.roots = append(in.roots, r)
	}
	return in, nil
}

func (in *Inputs) count(ctx context.Context, name string, r root) error {
	before := in.Files + in.OutOfRange
	for file := range r(ctx) {
		switch {
		case file.err != nil:
			return file.err
		case file.isIgnored():
			in.FirstIgnored = cmp.Or(in.FirstIgnored, file.name)
			in.Ignored++
		case !in.options.Range.mayBeIn(file.name):
			in.OutOfRange++
		case file.store == nil || in.Size < 0:
			in.Files++
			in.Size = -1
		default:
			in.Files++
			in.Size += file.entry.Size
		}
	}
	if in.Files+in.OutOfRange == before {
		return fmt.Errorf("the folder %s has no .json, .jsonl, .ndjson, .gz or .parquet file", name)
	}
	return nil
}

func (file input) isIgnored() bool { return file.listed && !eventFile.MatchString(file.name) }

// all yields the files to read, in order of name within each path. For an archive that is the order of time.
func (in *Inputs) all(ctx context.Context) iter.Seq[input] {
	return func(yield func(input) bool) {
		for _, r := range in.roots {
			for file := range r(ctx) {
				isWanted := !file.isIgnored() && in.options.Range.mayBeIn(file.name)
				if isWanted && !yield(file) {
					return
				}
			}
		}
	}
}

func (in *Inputs) rootOf(ctx context.Context, name string) (root, error) {
	if name == Stdin {
		return one(input{name: name}), nil
	}
	if config.URL(name).Scheme() == "s3" {
		return in.bucketRoot(ctx, config.URL(name))
	}
	if config.URL(name).Scheme() == "file" { // as a sink's url is written
		name = config.URL(name).FilePath()
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return below(folder.NewStore(name), "", func(key string) string { return filepath.Join(name, key) }), nil
	case !info.Mode().IsRegular():
		return one(input{name: name}), nil
	}
	dir, base := filepath.Split(name)
	return one(input{name: name, store: folder.NewStore(dir), entry: objstore.Entry{Key: base, Size: info.Size()}}), nil
}

// bucketRoot takes the URL for an object if there is one with that key, and otherwise for a folder.
func (in *Inputs) bucketRoot(ctx context.Context, url config.URL) (root, error) {
	bucket, key := s3.Split(url)
	store, err := in.options.OpenBucket(ctx, config.URL("s3://"+bucket))
	if err != nil {
		return nil, fmt.Errorf("%v: %w", url, err)
	}
	nameOf := func(key string) string { return "s3://" + bucket + "/" + key }
	if key == "" || strings.HasSuffix(key, "/") {
		return below(store, key, nameOf), nil
	}
	parent, _ := path.Split(key)
	for entry, err := range store.List(ctx, parent, key) {
		// A policy may allow a listing of the folder alone.
		if err != nil && !errors.Is(err, objstore.ErrForbidden) {
			return nil, fmt.Errorf("cannot list %v: %w", url, err)
		}
		if entry.Key == key {
			return one(input{name: nameOf(key), store: store, entry: entry}), nil
		}
		break
	}
	return below(store, key+"/", nameOf), nil
}

func one(file input) root {
	return func(context.Context) iter.Seq[input] { return slices.Values([]input{file}) }
}

func below(store objstore.Store, dir string, nameOf func(key string) string) root {
	return func(ctx context.Context) iter.Seq[input] {
		return func(yield func(input) bool) {
			for entry, err := range store.List(ctx, dir, "") {
				file := input{name: nameOf(entry.Key), store: store, entry: entry, listed: true}
				if err != nil {
					file = input{err: fmt.Errorf("cannot list %s: %w", nameOf(dir), err)}
				}
				if !yield(file) {
					return
				}
			}
		}
	}
}
