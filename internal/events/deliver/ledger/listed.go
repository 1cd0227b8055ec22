package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/disk"
)

// SinkNames names the sinks that a list has, removed ones too, without its spool. Like a
// start, it does without a list that is missing or damaged.
func SinkNames(files disk.FS, path string) (names []string, err error) {
	content, err := disk.ReadFile(files, path, maxListSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the list of sinks: %w", err)
	}
	var stored listFile
	_ = json.Unmarshal(content, &stored) // It keeps what came before any damage.
	for _, sink := range stored.Sinks {
		if sink.Name != "" {
			names = append(names, sink.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}
