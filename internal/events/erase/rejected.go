package erase

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/people"
	"hotpath/internal/platform/disk"
)

// A rejectedFolder is data_dir/rejected. Only the files that the node has sealed are changed. Later
// ones never get an erased user's event.
type rejectedFolder struct {
	*erasure
	report *Report
}

// eachFile passes over a file that the server has removed meanwhile, to make room.
func (f *rejectedFolder) eachFile(ctx context.Context, visit func(path string) error) (err error) {
	names := f.applied.RejectedFiles
	if f.DryRun {
		names, err = rejected.Files(disk.OS, f.RejectedDir)
	}
	for _, name := range names {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		path := filepath.Join(f.RejectedDir, name)
		if !isOwnFile(path, ".jsonl", f.report) {
			continue
		}
		err := visit(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.report.fail(err)
		}
	}
	return err
}

// isOwnFile reports any other as not reached. It may be a packed copy, or have many users' events.
func isOwnFile(path, extension string, report *Report) bool {
	isOwn := strings.HasSuffix(strings.TrimSuffix(path, disk.TempSuffix), extension)
	if !isOwn {
		report.cannotReach("%s, which Hotpath did not write; delete it, or erase the events in it yourself", path)
	}
	return isOwn
}

func (f *rejectedFolder) sightings(ctx context.Context, wanted IDSet, visit func(people.Sighting)) error {
	return f.eachFile(ctx, func(path string) error {
		return eachLine(path, func(line []byte) {
			if ids := rejected.IDsIn(line); wanted.links(ids) {
				visit(sightingOfUnstored(ids))
			}
		})
	})
}

func (f *rejectedFolder) remove(ctx context.Context, s *Selection) error {
	wanted := s.at(func() time.Time { return time.Time{} }) // The sealed files have nothing later.
	return f.eachFile(ctx, func(path string) error { return f.scrub(path, wanted) })
}

func (f *rejectedFolder) close() error { return nil }

func (f *rejectedFolder) scrub(path string, wanted erased.Set) error {
	if strings.HasSuffix(path, disk.TempSuffix) { // A run that was killed left it, and the original is whole.
		if f.DryRun {
			return nil
		}
		return removeFile(path)
	}
	var matches int64
	err := eachLine(path, func(line []byte) {
		if !bytes.Equal(rejected.Scrub(line, wanted), line) {
			matches++
		}
	})
	if err == nil && matches > 0 && !f.DryRun {
		err = editLines(path, func(line []byte) []byte { return rejected.Scrub(line, wanted) })
	}
	if err == nil && matches > 0 {
		f.report.Events += matches
		f.report.Files++
	}
	return err
}

// eachLine gives each line with its line break.
func eachLine(path string, visit func(line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			visit(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// editLines replaces a file, durably and all at once, by what edit makes of its lines.
func editLines(path string, edit func(line []byte) []byte) error {
	return disk.ReplaceWith(disk.OS, path, func(out io.Writer) error {
		return eachLine(path, func(line []byte) {
			_, _ = out.Write(edit(line)) // ReplaceWith has the error.
		})
	})
}

func removeFile(path string) error {
	if err := disk.OS.Remove(path); err != nil {
		return err
	}
	return disk.OS.SyncDir(filepath.Dir(path))
}
