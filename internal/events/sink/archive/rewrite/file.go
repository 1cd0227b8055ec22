package rewrite

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/objstore"
)

// A File is an object in an archive, with what its key says of it.
type File struct {
	objstore.Entry
	// Hour is that of its folder, or zero if it is not in a dt=/hour= folder.
	Hour time.Time
	// Format is nil for a name that ends in no format's extension.
	Format archive.Format
	// Own says that Hotpath gave the file its name and place. No other file is ever changed.
	Own bool
	// Run names the run of a command that gathered its events, and is "" for a node's file.
	Run string
	// Node is the id of the node that wrote it, and "" for a command's file.
	Node string
}

// ownName matches, without the extension, the name of a node's batch, of one that it replayed, and
// of a command's file. Each may be a copy from which events were removed.
var ownName = regexp.MustCompile(`^\d{8}T\d{6}\.\d{3}Z-(?:` +
	`([a-z0-9]+)-[\w.-]+-\d{12,}-\d{12,}(?:-replay-[[:alnum:]]+)?` +
	`|[a-z]+-([0-9a-f]{16})-\d{6,}` +
	`)(?:` + copyMark + `[0-9a-f]{16})?$`)

const copyMark = "-copy-"

// FileOf reads an entry's key, which starts at the archive's root.
func FileOf(entry objstore.Entry) File {
	dir, name := path.Split(entry.Key)
	file := File{Entry: entry, Hour: HourOf(dir), Format: archive.FormatOf(name)}
	if file.Hour.IsZero() || file.Format == nil {
		return file
	}
	match := ownName.FindStringSubmatch(strings.TrimSuffix(name, file.Format.Extension()))
	if match != nil {
		file.Own = true
		file.Node, file.Run = match[1], match[2]
	}
	return file
}

// HourOf is the inverse of [archive.Partition]. It is zero for any other folder.
func HourOf(dir string) time.Time {
	hour, err := time.Parse("dt=2006-01-02/hour=15/", dir)
	if err != nil || archive.Partition(hour) != dir {
		return time.Time{}
	}
	return hour
}

// NewKey names the next file that this run gathers for an hour. The names sort in the order in
// which they were asked for, and before those of the files that nodes add later.
func (l *Lease) NewKey(hour time.Time, format archive.Format) string {
	start := hour.UTC().Format("20060102T150405.000Z")
	return fmt.Sprintf("%s%s-%s-%s-%06d%s", archive.Partition(hour), start, l.command, l.run, l.keys.Add(1), format.Extension())
}

// copyKey names a copy of a file so that it sorts where the file did.
func (l *Lease) copyKey(file File) string {
	stem := strings.TrimSuffix(file.Key, file.Format.Extension())
	// Two files may be copies of the same one, so the suffix cannot be the run's name alone.
	suffix := copyMark + randomName()
	if mark := len(stem) - len(suffix); strings.HasPrefix(stem[mark:], copyMark) {
		stem = stem[:mark]
	}
	return stem + suffix + file.Format.Extension()
}
