package deliver

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
)

// setAside keeps a refused event for good. Its file is named for its content, so doing this again
// after a crash adds no second copy.
func (l *loop) setAside(refused *Refused) error {
	hash := sha256.Sum256(refused.Line)
	name := filepath.Join(l.options.SetAsideDir, l.target.Name, fmt.Sprintf("%x.json", hash[:16]))
	content := route.Marshal(struct {
		Version int            `json:"version"`
		Sink    string         `json:"sink"`
		Reason  string         `json:"reason"`
		Event   jsontext.Value `json:"event"`
	}{1, l.target.Name, refused.Reason, jsontext.Value(refused.Line)})

	err := disk.MkdirAll(l.options.FS, filepath.Dir(name))
	if err == nil {
		err = disk.Replace(l.options.FS, name, append(content, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot set aside a refused event: %w", err)
	}
	l.counters.setAside.Inc()
	l.log.Error("set aside an event that the sink will never take", "reason", refused.Reason, "file", name)
	return nil
}
