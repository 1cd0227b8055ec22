package erase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"time"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore/folder"
)

// A stagingFolder has the files that nodes were about to publish in a folder archive. One stays there
// if its node crashed, or could not publish it. The node makes it again from its spool.
type stagingFolder struct {
	*erasure
	root   string
	report *Report
}

// stagingTime is how long after its last write a staged file is waited for.
const stagingTime = 3 * time.Second

// await waits for the files that are staged now. Their writers may have looked at the list before it
// changed. Any later one is discarded by its writer.
func (s *stagingFolder) await(ctx context.Context) {
	if s.DryRun {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*stagingTime)
	defer cancel()
	staged, _ := folder.Staged(s.root) // clear reports the error.
	for _, file := range staged {
		for {
			info, err := os.Stat(file.Path)
			if err != nil || time.Since(info.ModTime()) > stagingTime || backoff.Sleep(ctx, 10*time.Millisecond) != nil {
				break
			}
		}
	}
}

func (s *stagingFolder) clear(ctx context.Context, wanted *Selection) {
	s.await(ctx)
	staged, err := folder.Staged(s.root)
	if err != nil {
		s.report.fail(err)
	}
	for _, file := range staged {
		holds, err := holdsAny(file, wanted)
		if holds && !s.DryRun {
			err = s.discard(ctx, file)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.report.fail(err)
		}
	}
}

// holdsAny also says yes to a file that is cut short, if what is there has one of the events or cannot be read.
func holdsAny(file folder.StagedFile, wanted *Selection) (bool, error) {
	content, err := os.ReadFile(file.Path)
	format := archive.FormatOf(file.Name)
	if err != nil || format == nil {
		return false, err
	}
	for line, err := range format.Lines(bytes.NewReader(content), int64(len(content))) {
		if err != nil {
			return file.IsAbandoned(), nil
		}
		if wanted.owns(line) {
			return true, nil
		}
	}
	return false, nil
}

// discard is safe only while the file's node is stopped.
func (s *stagingFolder) discard(ctx context.Context, file folder.StagedFile) error {
	notNow := fmt.Errorf("%s is a batch that its node has yet to publish, and may hold the events; run erase on that node, once it is stopped or has published again", file.Path)
	id, err := spool.ReadID(disk.OS, s.SpoolDir)
	if err != nil || !strings.HasPrefix(file.Writer, id+"-") {
		return notNow
	}
	unlock, err := disk.Lock(ctx, s.DataDir, 0, slog.New(slog.DiscardHandler))
	if err != nil {
		return notNow
	}
	return errors.Join(file.Discard(), unlock())
}
