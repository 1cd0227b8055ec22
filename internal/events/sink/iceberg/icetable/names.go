package icetable

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"

	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/platform/config"
)

// A Kind is part of the name of each file that Hotpath writes.
type Kind string

// The kinds of data file.
const (
	// Batch is a writer's.
	Batch Kind = "batch"
	// Merged is from compact, and has no repeats.
	Merged Kind = "merged"
	// Copy is another file less some events.
	Copy Kind = "copy"
)

// ownName has a mark of the table, since a table that was renamed may share its folder with a new one.
var ownName = regexp.MustCompile(`^hotpath-([0-9a-f]{16})-([a-z]+)-[a-z2-7]{26,}\.(?:parquet|avro)$`)

func (s *State) mark() string { return fmt.Sprintf("%016x", xxh3.HashString(s.UUID)) }

func (s *State) newName(kind Kind, extension string) string {
	return "hotpath-" + s.mark() + "-" + string(kind) + "-" + strings.ToLower(rand.Text()) + extension
}

// KindOf is "" for a file that Hotpath did not write.
func KindOf(location string) Kind {
	if match := ownName.FindStringSubmatch(path.Base(location)); match != nil {
		return Kind(match[2])
	}
	return ""
}

// IsOwn reports whether Hotpath wrote a file for this table.
func (s *State) IsOwn(location string) bool {
	match := ownName.FindStringSubmatch(path.Base(location))
	return match != nil && match[1] == s.mark()
}

func (s *State) dataDir() string {
	return strings.TrimRight(cmp.Or(s.Properties["write.data.path"], s.Location+"/data"), "/")
}

func (s *State) metadataDir() string {
	return strings.TrimRight(cmp.Or(s.Properties["write.metadata.path"], s.Location+"/metadata"), "/")
}

// NewDataPath returns a location that no file has had.
func (s *State) NewDataPath(day manifest.Day, kind Kind) string {
	return s.dataDir() + "/receivedAt_day=" + day.String() + "/" + s.newName(kind, ".parquet")
}

// Root is the table's location. Its hidden folder has the lease and the list of erased ids.
func (s *State) Root(ctx context.Context) (Place, error) {
	return s.table.storage.place(ctx, s.Location)
}

// Endpoint is that of the table's bucket, and "" for AWS itself.
func (s *State) Endpoint() config.URL { return s.table.storage.endpoint() }

// Put stores a file, in one attempt.
func (s *State) Put(ctx context.Context, location string, data []byte) error {
	return s.table.storage.put(ctx, location, data)
}

// MayDelete is false for a file that was brought in from elsewhere, and for all if the table says so.
func (s *State) MayDelete(location string) bool {
	isIn := func(dir string) bool { return strings.HasPrefix(Canonical(location), Canonical(dir)+"/") }
	return !strings.EqualFold(s.Properties["gc.enabled"], "false") && (isIn(s.Location) || isIn(s.dataDir()) || isIn(s.metadataDir()))
}

// Delete removes files that no snapshot has, or ever will.
func (s *State) Delete(ctx context.Context, locations ...string) error {
	return s.table.storage.delete(ctx, locations)
}
