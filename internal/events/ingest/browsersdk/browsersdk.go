// Package browsersdk serves SDKs their settings, and Segment's browser SDK from its npm package,
// @segment/analytics-next.
package browsersdk

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
)

const (
	buildFolder = "dist/umd"
	scriptName  = "standalone.js"
	// maxSize bounds the files that are kept, which come to about 250 KB.
	maxSize = 16 << 20
)

// A Package is the files that a browser may ask for, in memory.
type Package struct {
	files map[string]*File
	size  int
}

// A File is one script.
type File struct {
	Text []byte
	// Hash is of Text, in hex.
	Hash string
	// Gzipped returns Text compressed.
	Gzipped func() []byte
}

// Load reads the package from its folder, or from the tarball that `npm pack` makes.
func Load(name string) (*Package, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	p := &Package{files: map[string]*File{}}
	if info.IsDir() {
		err = p.readFolder(filepath.Join(name, buildFolder))
	} else {
		err = p.readTarball(name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if err != nil || p.Script() == nil {
		return nil, fmt.Errorf("%s has no %s/%s", name, buildFolder, scriptName)
	}
	return p, nil
}

// Script is what Segment serves as analytics.min.js.
func (p *Package) Script() *File { return p.files[scriptName] }

// Bundle returns a file that Script loads on demand, or nil.
func (p *Package) Bundle(name string) *File {
	if !isBundle(name) {
		return nil
	}
	return p.files[name]
}

// Contents lists the name and hash of each file.
func (p *Package) Contents() (contents []string) {
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		contents = append(contents, name, p.files[name].Hash)
	}
	return contents
}

func isBundle(name string) bool {
	matched, _ := path.Match("*.bundle.*.js", name)
	return matched
}

func isServed(name string) bool { return name == scriptName || isBundle(name) }

func (p *Package) readFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !isServed(entry.Name()) {
			continue
		}
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		err = errors.Join(p.add(entry.Name(), file), file.Close())
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Package) readTarball(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	inflated, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	archive := tar.NewReader(inflated)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, inflated) // The checksum is verified only at the very end.
			return err
		}
		if err != nil {
			return err
		}
		dir, base := path.Split(path.Clean(header.Name))
		if dir != "package/"+buildFolder+"/" || !isServed(base) {
			continue
		}
		if err := p.add(base, archive); err != nil {
			return err
		}
	}
}

func (p *Package) add(name string, r io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return err
	}
	p.size += len(text)
	if p.size > maxSize {
		return fmt.Errorf("its scripts come to over %d MiB", maxSize>>20)
	}
	sum := sha256.Sum256(text)
	p.files[name] = &File{Text: text, Hash: hex.EncodeToString(sum[:16]), Gzipped: sync.OnceValue(func() []byte { return compress(text) })}
	return nil
}

func compress(text []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestCompression) // Neither the level nor a bytes.Buffer can fail.
	_, _ = w.Write(text)
	_ = w.Close()
	return b.Bytes()
}
