package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/disk"
)

const formatVersion = 1

var errNewerFormat = errors.New("was written by a newer release of Hotpath; run that one, or move the file away")

func newContents() *contents { return &contents{Version: formatVersion, Sources: map[string]*source{}} }

// load returns empty contents if there is no file.
func load(files disk.FS, name string) (*contents, error) {
	text, err := disk.ReadFile(files, name, math.MaxInt64)
	if errors.Is(err, fs.ErrNotExist) {
		return newContents(), nil
	}
	if err != nil {
		return nil, err
	}
	var c contents
	err = json.Unmarshal(text, &c, jsontext.AllowInvalidUTF8(true))
	switch {
	case c.Version > formatVersion: // It comes first, and so is known whatever follows it.
		return nil, fmt.Errorf("%s %w", name, errNewerFormat)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", name, err)
	case c.Version != formatVersion || !c.isWhole():
		return nil, fmt.Errorf("%s is not a catalog", name)
	}
	return &c, nil
}

// isWhole reports whether a file had an object wherever one is needed.
func (c *contents) isWhole() bool {
	return all(c.Sources, func(s *source) bool {
		return all(s.Types, func(n *names) bool {
			return all(n.ByName, func(e *entry) bool { return !slices.Contains(slices.Collect(maps.Values(e.Properties)), nil) })
		})
	})
}

func all[V any](values map[string]*V, isWhole func(*V) bool) bool {
	for _, v := range values {
		if v == nil || !isWhole(v) {
			return false
		}
	}
	return values != nil
}

func (c *contents) save(files disk.FS, name string) error {
	text, err := json.Marshal(c, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return disk.Replace(files, name, append(text, '\n'))
}
