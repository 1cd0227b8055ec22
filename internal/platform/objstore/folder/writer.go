package folder

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"hotpath/internal/platform/disk"
)

// A Writer publishes files under a folder. It implements objstore.Writer, for one goroutine.
//
// Whether a file was published cannot be read off its name, since the operator may have moved it.
// So a file is written in a staging folder, gets a receipt beside it once it is whole, and is then
// renamed into place. A receipt without its file means that the rename happened. It is kept until a file
// of another batch comes. The names of one batch's files differ only before their first dash.
type Writer struct {
	disk *disk.TimeoutFS
	// fs is disk for the call in hand, whose context ends its operations.
	fs            disk.FS
	root, staging string
	made          string // the last folder that is known to be durable, as is staging then
	// unpublished is a staged file that is known not to have been renamed, even if it is gone.
	unpublished string
}

const stagedSuffix, receiptSuffix = ".part", ".receipt"

// NewWriter returns a writer for the folder root. Writers that share a folder need different names,
// and one that takes over after a crash needs the same.
func NewWriter(files disk.FS, root, name string) *Writer {
	return &Writer{disk: disk.WithTimeout(files, disk.Patience), root: root, staging: filepath.Join(root, ".staging", name)}
}

// Put implements objstore.Writer.
func (w *Writer) Put(ctx context.Context, key string, data []byte) error {
	return w.PutIf(ctx, key, data, func() error { return nil })
}

// PutIf is Put, but calls confirm once the file is staged. After its error the file is discarded, and
// the key may be put with other data.
func (w *Writer) PutIf(ctx context.Context, key string, data []byte, confirm func() error) error {
	w.fs = w.disk.Until(ctx)
	target := filepath.Join(w.root, filepath.FromSlash(key))
	err := w.publish(target, data, confirm)
	if errors.Is(err, fs.ErrNotExist) { // The operator has moved a folder, or the staged file, away.
		w.made = ""
		err = w.publish(target, data, confirm)
	}
	return err
}

func (w *Writer) publish(target string, data []byte, confirm func() error) error {
	if dir := filepath.Dir(target); dir != w.made {
		if err := cmp.Or(disk.MkdirAll(w.fs, w.staging), disk.MkdirAll(w.fs, dir)); err != nil {
			return err
		}
		w.made = dir
	}
	staged, receipt := filepath.Base(target)+stagedSuffix, filepath.Base(target)+receiptSuffix
	names, err := w.fs.List(w.staging)
	if err != nil {
		return err
	}
	if slices.Contains(names, receipt) && !slices.Contains(names, staged) && w.unpublished != staged {
		return w.fs.SyncDir(filepath.Dir(target))
	}

	w.unpublished = staged
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		file, isReceipt := strings.CutSuffix(name, receiptSuffix)
		return isReceipt && isSibling(name, receipt) && !slices.Contains(names, file+stagedSuffix)
	})
	if err := w.clear(names, receipt); err != nil {
		return err
	}
	if err := w.stage(staged, receipt, data); err != nil {
		return err
	}
	if err := confirm(); err != nil {
		return cmp.Or(w.clear([]string{staged}, receipt), err)
	}
	if err := w.fs.Rename(filepath.Join(w.staging, staged), target); err != nil {
		return err
	}
	w.unpublished = ""
	return w.fs.SyncDir(filepath.Dir(target))
}

// isSibling reports whether two names are of different files of one batch.
func isSibling(a, b string) bool {
	_, ofA, hasDash := strings.Cut(a, "-")
	_, ofB, _ := strings.Cut(b, "-")
	return hasDash && ofA == ofB && a != b
}

// clear removes names from the staging folder. The receipts of the batch in hand must be gone for good
// before their files are touched.
func (w *Writer) clear(names []string, receipt string) error {
	remove := func(name string) error {
		if err := w.fs.Remove(filepath.Join(w.staging, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	for _, name := range append(slices.Clone(names), receipt) {
		if name != receipt && !isSibling(name, receipt) {
			continue
		}
		if err := remove(name); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(names, func(name string) bool { return name == receipt || strings.HasSuffix(name, stagedSuffix) }) {
		if err := w.fs.SyncDir(w.staging); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := remove(name); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) stage(staged, receipt string, data []byte) error {
	if err := disk.WriteFile(w.fs, filepath.Join(w.staging, staged), data); err != nil {
		_ = w.fs.Remove(filepath.Join(w.staging, staged)) // It only takes room.
		return err
	}
	// Were the receipt to outlive the file's name, the file would never be published.
	if err := w.fs.SyncDir(w.staging); err != nil {
		return err
	}
	f, err := w.fs.Create(filepath.Join(w.staging, receipt))
	if err != nil {
		return err
	}
	// Were the rename to outlive the receipt, the file would be published twice.
	return cmp.Or(f.Close(), w.fs.SyncDir(w.staging))
}

// Check implements objstore.Writer.
func (w *Writer) Check(ctx context.Context) error {
	w.fs = w.disk.Until(ctx)
	dir := filepath.Dir(w.staging)
	if err := disk.MkdirAll(w.fs, dir); err != nil {
		return err
	}
	probe := filepath.Join(dir, rand.Text()+".probe")
	err := disk.WriteFile(w.fs, probe, []byte("probe"))
	return cmp.Or(err, w.disk.Remove(probe)) // It goes even if ctx has ended.
}
