package enrich

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"
)

const lookEvery = time.Second

// A databaseFile follows a file of places. The events that use it do the looking, so it needs no closing.
type databaseFile struct {
	path    string
	current atomic.Pointer[database]
	// nextLook is nil while some event is looking.
	nextLook atomic.Pointer[time.Time]
}

// A database is the last version of the file that could be read.
type database struct {
	reader *maxminddb.Reader
	// info is of the file as it was last tried, or nil if it had gone. isStale says that the try failed.
	info    os.FileInfo
	isStale bool
}

func watchDatabase(path string) (*databaseFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	reader, err := readDatabase(path)
	if err != nil {
		return nil, err
	}
	f := &databaseFile{path: path}
	f.current.Store(&database{reader: reader, info: info})
	f.nextLook.Store(new(time.Now().Add(lookEvery)))
	return f, nil
}

// readDatabase does not map the file, since copying another over it would then kill the process.
func readDatabase(path string) (*maxminddb.Reader, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	reader, err := maxminddb.OpenBytes(contents)
	if err != nil {
		return nil, fmt.Errorf("%s is not an unpacked .mmdb file: %w", path, err)
	}
	if kind := reader.Metadata.DatabaseType; strings.HasSuffix(kind, "-ASN") {
		return nil, fmt.Errorf("%s is %.40q, which has no places; use a City or Country database", path, kind)
	}
	return reader, nil
}

// latest reads the file again if it has changed. Meanwhile other events go on with the old version.
func (f *databaseFile) latest() *database {
	if due := f.nextLook.Load(); due != nil && time.Now().After(*due) && f.nextLook.CompareAndSwap(due, nil) {
		f.current.Store(f.reread(f.current.Load()))
		f.nextLook.Store(new(time.Now().Add(lookEvery)))
	}
	return f.current.Load()
}

func (f *databaseFile) reread(old *database) *database {
	info, err := os.Stat(f.path)
	if err != nil {
		return &database{reader: old.reader, isStale: true}
	}
	if old.info != nil && isUnchanged(old.info, info) {
		return old
	}
	reader, err := readDatabase(f.path)
	if err != nil {
		return &database{reader: old.reader, info: info, isStale: true}
	}
	return &database{reader: reader, info: info}
}

func isUnchanged(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
