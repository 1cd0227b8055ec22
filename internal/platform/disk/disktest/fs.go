// Package disktest is a file system in memory that fails on request and loses power. It keeps no
// more than a disk promises to keep, which killing a process could never show.
package disktest

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"hotpath/internal/platform/disk"
)

// An FS implements disk.FS. Its paths are absolute.
type FS struct {
	mu       sync.Mutex
	names    map[string]*inode // as programs see them
	durable  map[string]*inode
	pending  []change
	capacity int64
	fault    func(op, name string) error
}

// A change to names reaches the disk whole or not at all, at the latest when dir is synced.
type change struct {
	dir   string
	names map[string]*inode // nil removes
}

// New returns an empty file system.
func New() *FS {
	root := map[string]*inode{string(filepath.Separator): {isDir: true}}
	return &FS{names: root, durable: maps.Clone(root), capacity: 1 << 40}
}

// SetFault has fault called before each operation, which fails if it returns an error. It may block.
func (m *FS) SetFault(fault func(op, name string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

// SetCapacity makes writes fail that would bring the files' total size over bytes.
func (m *FS) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// PowerLoss returns what a disk might hold if the power failed now: all that was synced, and a
// random part of the rest. With a nil rng it holds nothing of the rest.
func (m *FS) PowerLoss(rng *rand.Rand) *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	lucky := func() bool { return rng != nil && rng.IntN(2) == 0 }
	kept := maps.Clone(m.durable)
	m.persist(kept, func(change) bool { return lucky() })
	after := New()
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		if after.names[filepath.Dir(name)] != nil {
			after.names[name] = kept[name].survivor(lucky)
		}
	}
	after.durable = maps.Clone(after.names)
	return after
}

// Files returns the content of every file, by name.
func (m *FS) Files() map[string][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	files := map[string][]byte{}
	for name, node := range m.names {
		if !node.isDir {
			files[name] = slices.Clone(node.cached)
		}
	}
	return files
}

func apply(to, names map[string]*inode) {
	for name, node := range names {
		to[name] = node
		if node == nil {
			delete(to, name)
		}
	}
}

func (m *FS) change(dir string, names map[string]*inode) {
	apply(m.names, names)
	m.pending = append(m.pending, change{dir, names})
}

// do runs an operation under the lock. failed, if set, is what an injected fault does in its place.
func (m *FS) do(op, name string, run func() error, failed func()) error {
	m.mu.Lock()
	fault := m.fault
	m.mu.Unlock()
	var err error
	if fault != nil {
		err = fault(op, name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		err = run()
	} else if failed != nil {
		failed()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// on is do for an operation that needs the given names to exist.
func (m *FS) on(op, name string, needed []string, run func()) error {
	return m.do(op, name, func() error {
		if slices.ContainsFunc(needed, func(name string) bool { return m.names[name] == nil }) {
			return syscall.ENOENT
		}
		run()
		return nil
	}, nil)
}

// Create implements disk.FS.
func (m *FS) Create(name string) (disk.File, error) {
	f, dir := &file{m, name, &inode{}}, filepath.Dir(name)
	if err := m.on("create", name, []string{dir}, func() { m.change(dir, map[string]*inode{name: f.inode}) }); err != nil {
		return nil, err
	}
	return f, nil
}

// Open implements disk.FS.
func (m *FS) Open(name string) (disk.File, error) {
	f := &file{fs: m, name: name}
	if err := m.on("open", name, []string{name}, func() { f.inode = m.names[name] }); err != nil {
		return nil, err
	}
	return f, nil
}

// Rename implements disk.FS.
func (m *FS) Rename(from, to string) error {
	dir := filepath.Dir(to)
	return m.on("rename", to, []string{from, dir}, func() { m.change(dir, map[string]*inode{from: nil, to: m.names[from]}) })
}

// Remove implements disk.FS.
func (m *FS) Remove(name string) error {
	return m.on("remove", name, []string{name}, func() { m.change(filepath.Dir(name), map[string]*inode{name: nil}) })
}

// Mkdir implements disk.FS.
func (m *FS) Mkdir(dir string) error {
	return m.on("mkdir", dir, []string{filepath.Dir(dir)}, func() {
		if m.names[dir] == nil {
			m.change(filepath.Dir(dir), map[string]*inode{dir: {isDir: true}})
		}
	})
}

// List implements disk.FS.
func (m *FS) List(dir string) (names []string, err error) {
	err = m.on("list", dir, []string{dir}, func() {
		for name := range m.names {
			if filepath.Dir(name) == dir && name != dir {
				names = append(names, filepath.Base(name))
			}
		}
	})
	slices.Sort(names)
	return names, err
}

// SyncDir implements disk.FS.
func (m *FS) SyncDir(dir string) error {
	return m.on("syncdir", dir, []string{dir}, func() {
		m.pending = m.persist(m.durable, func(c change) bool { return c.dir == dir })
	})
}

// persist applies the chosen changes, and the earlier ones to the same names, which they build on.
// It returns the others.
func (m *FS) persist(to map[string]*inode, chosen func(change) bool) (others []change) {
	var done []change
	touched := map[string]bool{}
	for _, c := range slices.Backward(m.pending) {
		names := slices.Collect(maps.Keys(c.names))
		if !chosen(c) && !slices.ContainsFunc(names, func(name string) bool { return touched[name] }) {
			others = append(others, c)
			continue
		}
		done = append(done, c)
		for _, name := range names {
			touched[name] = true
		}
	}
	for _, c := range slices.Backward(done) {
		apply(to, c.names)
	}
	slices.Reverse(others)
	return others
}

// Free implements disk.FS.
func (m *FS) Free(dir string) (free int64, err error) {
	err = m.on("free", dir, []string{dir}, func() { free = m.free() })
	return free, err
}

func (m *FS) free() int64 {
	free := m.capacity
	for _, node := range m.names {
		free -= int64(len(node.cached))
	}
	return max(free, 0)
}
