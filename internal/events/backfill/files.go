package backfill

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the name that stands for standard input.
const Stdin = "-"

var eventFile = regexp.MustCompile(`(?i)\.(json|jsonl|ndjson|gz)$`)

// List replaces each folder by the files of events below it, in order of name, which for an archive
// is the order of time. size is their bytes as stored, or -1 if one is a pipe.
func List(paths []string) (files []string, size int64, err error) {
	piped := false
	for _, path := range paths {
		found := []string{path}
		if info, err := os.Stat(path); path != Stdin && err == nil && info.IsDir() {
			if found, err = listFolder(path); err != nil {
				return nil, 0, err
			}
		}
		files = append(files, found...)
	}
	for _, file := range files {
		if file == Stdin {
			piped = true
			continue
		}
		info, err := os.Stat(file)
		if err != nil {
			return nil, 0, err
		}
		size, piped = size+info.Size(), piped || !info.Mode().IsRegular()
	}
	if piped {
		size = -1
	}
	return files, size, nil
}

func listFolder(dir string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && !hidden && !entry.IsDir() && eventFile.MatchString(path):
			files = append(files, filepath.Join(dir, path))
		}
		return err
	})
	if err == nil && files == nil {
		err = fmt.Errorf("the folder %s has no .json, .jsonl, .ndjson or .gz file", dir)
	}
	return files, err
}

// text unpacks a file if it is gzipped, and honours a byte order mark.
func text(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	file = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // An error comes again with the next read.
		var err error
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop)), nil
}

type counted struct {
	io.Reader
	count func(bytes int)
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count(n)
	return n, err
}
