package folder

import (
	"context"
	"fmt"
	"io"

	"hotpath/internal/platform/objstore"
)

// Stream implements objstore.Streamer. The ETag of a file that is not small is made of its size and
// time, since a hash would take a read of all of it for each range.
func (r *Reader) Stream(ctx context.Context, key, _ string) (*objstore.Stream, error) {
	file, err := r.open(ctx, key)
	if err != nil {
		return nil, err
	}
	size := file.opened.Size()
	etag := fmt.Sprintf(`"%x-%x"`, size, file.opened.ModTime().UnixNano())
	if size <= objstore.SmallSize {
		body, err := file.readWhole(objstore.GetOptions{MaxSize: size})
		if err != nil {
			_ = file.Close() // It was only read.
			return nil, err
		}
		etag = etagOf(body)
	}
	content := struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(file, 0, size), file}
	return &objstore.Stream{Metadata: file.metadata(key, etag), ReadSeekCloser: content}, nil
}

// ReadAt fails once the file has been written to.
func (f openFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if changed := f.checkUnchanged(); changed != nil {
		return 0, changed
	}
	return n, cause(err)
}
