package erase

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
)

// A setAsideFolder is data_dir/set-aside, which has a file for each event.
type setAsideFolder struct {
	dir    string
	dryRun bool
	report *Report
}

// eachEvent gives each file's event, or all of a file that does not parse.
func (f *setAsideFolder) eachEvent(ctx context.Context, visit func(path string, body []byte) error) error {
	read := func(path string) error {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if kept := gjson.GetBytes(content, "event"); kept.IsObject() && gjson.ValidBytes(content) {
			content = []byte(kept.Raw)
		}
		return visit(path, content)
	}
	// With the separator, the walk follows a folder that is a link.
	return filepath.WalkDir(f.dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isOwnFile(path, ".json", f.report) {
			err = read(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.report.fail(err)
		}
		return ctx.Err()
	})
}

func (f *setAsideFolder) sightings(ctx context.Context, wanted IDSet, visit func(people.Sighting)) error {
	return f.eachEvent(ctx, func(_ string, body []byte) error {
		if wanted.links(event.Line(body).IDs()) {
			visit(people.SightingOf(body))
		}
		return nil
	})
}

func (f *setAsideFolder) remove(ctx context.Context, wanted *Selection) error {
	return f.eachEvent(ctx, func(path string, body []byte) error {
		if !wanted.owns(body) {
			return nil
		}
		if !f.dryRun {
			if err := removeFile(path); err != nil {
				return err
			}
		}
		f.report.Events++
		f.report.Files++
		return nil
	})
}

func (f *setAsideFolder) close() error { return nil }
