package disktest

import (
	"io"
	"slices"
	"syscall"
)

// sector is the unit that reaches the disk whole. It is small so that short tests tear records.
const sector = 64

type inode struct {
	isDir          bool
	cached, stored []byte
	dirty          []int // sectors
}

func resize(b []byte, size int) []byte {
	return append(b[:min(size, len(b))], make([]byte, max(0, size-len(b)))...)
}

// flush returns stored with the dirty sectors, and the new size, for which keep says so.
func (n *inode) flush(stored []byte, keep func() bool) []byte {
	if keep() {
		stored = resize(stored, len(n.cached))
	}
	for _, s := range n.dirty {
		from := s * sector
		if keep() && from < len(n.cached) {
			to := min(from+sector, len(n.cached))
			stored = resize(stored, max(to, len(stored)))
			copy(stored[from:to], n.cached[from:to])
		}
	}
	return stored
}

func (n *inode) survivor(lucky func() bool) *inode {
	data := n.flush(slices.Clone(n.stored), lucky)
	return &inode{isDir: n.isDir, cached: data, stored: slices.Clone(data)}
}

func (n *inode) write(p []byte, at int) {
	n.cached = resize(n.cached, max(len(n.cached), at+len(p)))
	copy(n.cached[at:], p)
	for s := at / sector; s*sector < at+len(p); s++ {
		n.dirty = append(n.dirty, s)
	}
}

type file struct {
	fs   *FS
	name string
	*inode
}

func (f *file) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.fs.do("read", f.name, func() error {
		n = copy(p, f.cached[min(int(at), len(f.cached)):])
		return nil
	}, nil)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteAt leaves half of p behind when it is made to fail.
func (f *file) WriteAt(p []byte, at int64) (n int, err error) {
	err = f.fs.do("write", f.name, func() error {
		n = int(max(0, min(int64(len(p)), f.fs.free()+int64(len(f.cached))-at)))
		f.write(p[:n], int(at))
		if n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	}, func() { n = len(p) / 2; f.write(p[:n], int(at)) })
	return n, err
}

// Sync fails as Linux does: the pages stay readable, and no later Sync writes them.
func (f *file) Sync() error {
	return f.fs.do("sync", f.name, func() error {
		f.stored, f.dirty = f.flush(f.stored, func() bool { return true }), nil
		return nil
	}, func() { f.dirty = nil })
}

func (f *file) Size() (size int64, err error) {
	err = f.fs.do("size", f.name, func() error { size = int64(len(f.cached)); return nil }, nil)
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.fs.do("truncate", f.name, func() error { f.cached = resize(f.cached, int(size)); return nil }, nil)
}

func (f *file) CheckLinked() error {
	return f.fs.do("stat", f.name, func() error {
		if f.fs.names[f.name] != f.inode {
			return syscall.ENOENT
		}
		return nil
	}, nil)
}

func (f *file) Uncache() {}

func (f *file) Close() error { return nil }
