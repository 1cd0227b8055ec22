package send

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/health"
)

const (
	// DefaultMaxSetAside is the default of ingest.max_set_aside.
	DefaultMaxSetAside = 256 * config.MiB
	// diskBlock is the least that a file takes, which limits their number too.
	diskBlock = 4 << 10
	// remeasureAfter is how soon a full folder is looked at again, to see if the operator has made room.
	remeasureAfter = time.Second
	// listPatience keeps a disk that hangs from holding up the report that would tell of it.
	listPatience = time.Second
)

// A SetAsideFolder keeps refused events for good, each in a file in its sink's folder. The limit is
// for each of those, so that one sink cannot use up another's room.
type SetAsideFolder struct {
	fs    disk.FS
	dir   string
	limit atomic.Int64

	mu    sync.Mutex
	usage map[string]*usage // by folder
}

// A usage is what a sink's folder held when it was measured, and what has been added since.
type usage struct {
	bytes    int64
	measured time.Time
}

// NewSetAsideFolder makes nothing until an event is added.
func NewSetAsideFolder(files disk.FS, dir string) *SetAsideFolder {
	return &SetAsideFolder{fs: files, dir: dir, usage: map[string]*usage{}}
}

// SetLimit takes zero for DefaultMaxSetAside.
func (a *SetAsideFolder) SetLimit(limit config.Size) {
	a.limit.Store(int64(cmp.Or(limit, DefaultMaxSetAside)))
}

// path goes by the event's content, so that setting it aside again after a crash adds no second copy.
func (a *SetAsideFolder) path(sink string, line event.Line) string {
	hash := sha256.Sum256(line)
	return filepath.Join(a.dir, sink, fmt.Sprintf("%x.json", hash[:16]))
}

// Has reports whether the event is set aside, durably.
func (a *SetAsideFolder) Has(sink string, line event.Line) bool {
	name := a.path(sink, line)
	_, err := a.sizeOf(name)
	return err == nil && a.fs.SyncDir(filepath.Dir(name)) == nil
}

// Add keeps an event, durably and byte for byte.
func (a *SetAsideFolder) Add(sink string, line event.Line, reason string) (file string, err error) {
	name := a.path(sink, line)
	if a.Has(sink, line) {
		return name, nil
	}
	content, err := json.Marshal(struct {
		Version int            `json:"version"`
		Sink    string         `json:"sink"`
		Reason  string         `json:"reason"`
		Event   jsontext.Value `json:"event"`
	}{1, sink, reason, jsontext.Value(line)}, jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return "", err
	}
	content = append(content, '\n')
	dir, size := filepath.Dir(name), inBlocks(int64(len(content)))

	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.checkRoom(dir, size); err != nil {
		return "", err
	}
	if err := disk.MkdirAll(a.fs, dir); err != nil {
		return "", err
	}
	if err := disk.Replace(a.fs, name, content); err != nil {
		return "", err
	}
	a.usage[dir].bytes += size
	return name, nil
}

func inBlocks(size int64) int64 { return (size + diskBlock - 1) / diskBlock * diskBlock }

// checkRoom is called with the lock held.
func (a *SetAsideFolder) checkRoom(dir string, size int64) error {
	limit, u := a.limit.Load(), a.usage[dir]
	if u == nil || u.bytes+size > limit && time.Since(u.measured) >= remeasureAfter {
		used, err := a.measure(dir)
		if err != nil {
			return err
		}
		u = &usage{bytes: used, measured: time.Now()}
		a.usage[dir] = u
	}
	if u.bytes+size > limit {
		return fmt.Errorf("%s is full: it holds %v, and ingest.max_set_aside is %v; move files out of it, or raise that", dir, config.Size(u.bytes), config.Size(limit))
	}
	return nil
}

// measure passes over what the operator has put there, or is just moving away.
func (a *SetAsideFolder) measure(dir string) (used int64, err error) {
	files, err := a.fs.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for _, file := range files {
		if strings.HasSuffix(file, ".json") {
			size, _ := a.sizeOf(filepath.Join(dir, file))
			used += inBlocks(size)
		}
	}
	return used, nil
}

func (a *SetAsideFolder) sizeOf(name string) (int64, error) {
	file, err := a.fs.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Size()
}

// Assess goes by the files, so its warning outlasts a restart and ends when the operator moves them away.
func (a *SetAsideFolder) Assess(found *health.Assessment) {
	impatient := disk.WithTimeout(a.fs, listPatience)
	sinks, err := impatient.List(a.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		found.Warn("EventsSetAside", "", "Events may have been set aside, but their folder cannot be read: %v", err)
	}
	for _, sink := range sinks {
		dir := filepath.Join(a.dir, sink)
		names, err := impatient.List(dir) // It also fails for a file that the operator has put there.
		if errors.Is(err, disk.ErrHung) || errors.Is(err, fs.ErrPermission) {
			found.Warn("EventsSetAside", sink, "Events may have been set aside, but their folder cannot be read: %v", err)
			return
		}
		events := 0
		for _, name := range names {
			if strings.HasSuffix(name, ".json") {
				events++
			}
		}
		if events > 0 {
			found.Warn("EventsSetAside", sink, "The sink “%s” never got %s, set aside in %s. Move the files away once they are dealt with.", sink, health.Count(events, "event"), dir).As("set aside")
		}
	}
}
