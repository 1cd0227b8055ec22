package archive

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
)

// listKey has the list of erased ids. It does not end as an archive's files do, so no query takes it in.
const listKey = ".rewrite/erased.list"

// listError gives a store's error the contract's name.
func listError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, objstore.ErrChanged):
		return sink.ErrListChanged
	case errors.Is(err, objstore.ErrForbidden), errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w to %s", sink.ErrListDenied, listKey)
	}
	return fmt.Errorf("%s: %w", listKey, err)
}

// A bucketList's version is the object's ETag.
type bucketList struct{ bucket *s3.Bucket }

// ListInBucket keeps the list of erased ids where an archive does, for another sink that has files.
func ListInBucket(bucket *s3.Bucket) sink.ListStore { return bucketList{bucket} }

// ListInFolder is [ListInBucket] for a folder.
func ListInFolder(root string) sink.ListStore { return folderList{root} }

// OpenList implements sink.ListKeeper.
func (c *BucketConfig) OpenList(ctx context.Context, o sink.OpenOptions) (sink.ListStore, error) {
	bucket, err := s3.Open(ctx, o.URL, c.Bucket.AWS)
	return bucketList{bucket}, err
}

func (l bucketList) Read(ctx context.Context, known string) (sink.StoredList, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(putTimeout, func() { cancel(context.DeadlineExceeded) })
	defer timeout.Stop()
	allow := func(size int64) error {
		timeout.Reset(timeToMove(size))
		return nil
	}
	object, err := l.bucket.Get(ctx, listKey, objstore.GetOptions{IfNoneMatch: known, MaxSize: sink.MaxListSize, Reserve: allow})
	switch {
	case errors.Is(err, objstore.ErrNotModified):
		return sink.StoredList{Version: known}, nil
	case errors.Is(err, objstore.ErrMissing):
		return sink.StoredList{}, nil
	case err != nil:
		return sink.StoredList{}, listError(err)
	}
	return sink.StoredList{Version: object.ETag, Parts: [][]byte{object.Body}}, nil
}

func (l bucketList) Write(ctx context.Context, over string, list []byte) (string, error) {
	version, err := l.bucket.Store().Swap(ctx, listKey, over, list)
	return version, listError(err)
}

func (bucketList) Deadline() time.Duration { return putTimeout }
func (l bucketList) Close()                { l.bucket.CloseIdleConnections() }

// A folderList's version is the start of the file, so that a look does not read all of it. A writer
// checks it between staging a file and renaming that, and an erasure looks through the staged files.
type folderList struct{ root string }

// A stagingFolder is the store of such a writer.
type stagingFolder struct {
	*folder.Writer
	list folderList
}

const versionSize = 64

func versionOf(list []byte) string { return hex.EncodeToString(list[:min(len(list), versionSize)]) }

// OpenList implements sink.ListKeeper.
func (*FolderConfig) OpenList(_ context.Context, o sink.OpenOptions) (sink.ListStore, error) {
	return folderList{o.URL.FilePath()}, nil
}

func (l folderList) Read(ctx context.Context, known string) (sink.StoredList, error) {
	return l.read(ctx, func(version string) bool { return version != known })
}

// read leaves a disk that hangs behind.
func (l folderList) read(ctx context.Context, wantsParts func(version string) bool) (sink.StoredList, error) {
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	var found sink.StoredList
	done := make(chan error, 1)
	go func() { done <- l.readInto(ctx, &found, wantsParts) }()
	select {
	case err := <-done:
		return found, listError(err)
	case <-ctx.Done():
		return sink.StoredList{}, listError(ctx.Err())
	}
}

func (l folderList) readInto(ctx context.Context, found *sink.StoredList, wantsParts func(version string) bool) error {
	file, err := folder.NewStore(l.root).Open(ctx, listKey)
	if errors.Is(err, objstore.ErrMissing) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.NewSectionReader(file, 0, versionSize))
	found.Version = versionOf(start)
	if err != nil || !wantsParts(found.Version) {
		return err
	}
	list, err := objstore.GetOptions{MaxSize: sink.MaxListSize}.ReadBody(file, file.Size())
	found.Parts = [][]byte{list}
	return err
}

// confirm gives sink.ErrListChanged unless the list is of that version, or may not be read.
func (l folderList) confirm(ctx context.Context, version string) error {
	found, err := l.read(ctx, func(string) bool { return false })
	switch {
	case errors.Is(err, sink.ErrListDenied):
		return nil
	case err == nil && found.Version != version:
		return sink.ErrListChanged
	}
	return err
}

func (l folderList) Write(ctx context.Context, over string, list []byte) (string, error) {
	if _, err := os.Stat(l.root); err != nil { // Making it could hide that a volume is not mounted.
		return "", err
	}
	store := folder.NewStore(l.root)
	current, err := store.Get(ctx, listKey, objstore.GetOptions{MaxSize: sink.MaxListSize})
	if errors.Is(err, objstore.ErrMissing) {
		current, err = new(objstore.Object), nil
	}
	if err != nil {
		return "", listError(err)
	}
	if versionOf(current.Body) != over {
		return "", sink.ErrListChanged
	}
	_, err = store.Swap(ctx, listKey, current.ETag, list)
	return versionOf(list), listError(err)
}

func (folderList) Deadline() time.Duration { return 0 }
func (folderList) Close()                  {}
