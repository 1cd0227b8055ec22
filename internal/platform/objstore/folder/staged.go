package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hotpath/internal/platform/disk"
)

// A StagedFile is one that a [Writer] has begun and not published.
type StagedFile struct {
	Path string
	// Writer is its writer's name, and Name the one that it was to be published under.
	Writer, Name string
}

// Staged lists the staged files of all writers to the folder root.
func Staged(root string) (files []StagedFile, err error) {
	err = filepath.WalkDir(filepath.Join(root, ".staging"), func(path string, _ fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if name, isStaged := strings.CutSuffix(filepath.Base(path), stagedSuffix); isStaged {
			files = append(files, StagedFile{Path: path, Writer: filepath.Base(filepath.Dir(path)), Name: name})
		}
		return err
	})
	return files, err
}

// IsAbandoned watches the file for a moment, and reports whether no writer is at work on it.
func (f StagedFile) IsAbandoned() bool {
	const moment = time.Second
	before, err := os.Stat(f.Path)
	if err != nil {
		return false
	}
	time.Sleep(min(moment, moment-time.Since(before.ModTime())))
	after, err := os.Stat(f.Path)
	return err == nil && after.ModTime().Equal(before.ModTime())
}

// Discard removes the file so that its writer, which must not be running, will stage it again.
func (f StagedFile) Discard() error {
	dir := filepath.Dir(f.Path)
	// Left by itself, the receipt would say that the file was published.
	err := os.Remove(filepath.Join(dir, f.Name+receiptSuffix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := disk.OS.SyncDir(dir); err != nil {
		return err
	}
	if err := os.Remove(f.Path); err != nil {
		return err
	}
	return disk.OS.SyncDir(dir)
}
