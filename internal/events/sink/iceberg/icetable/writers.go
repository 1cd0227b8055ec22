package icetable

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// writerPrefix begins the name of a property for each writer. Unlike a snapshot's summary, it outlives
// whatever another engine does to keep the table small.
const writerPrefix = "hotpath.writer."

// A Writer is what the table remembers of one node's sink.
type Writer struct {
	// Batch is the name of the last that it committed.
	Batch string    `json:"batch"`
	Host  string    `json:"host"`
	At    time.Time `json:"at"`
}

// Writers returns them by the name of their property.
func (s *State) Writers() map[string]Writer {
	writers := map[string]Writer{}
	for key, value := range s.Properties {
		var w Writer
		if strings.HasPrefix(key, writerPrefix) && json.Unmarshal([]byte(value), &w) == nil {
			writers[key] = w
		}
	}
	return writers
}

// HasBatch reports whether it is any writer's last. A sink that is renamed repeats its batch under another id.
func (s *State) HasBatch(name string) bool {
	for _, w := range s.Writers() {
		if w.Batch == name {
			return true
		}
	}
	return false
}

// Properties returns those by which a commit records the writer with that id.
func (w Writer) Properties(id string) (map[string]string, error) {
	value, err := json.Marshal(w)
	return map[string]string{writerPrefix + id: string(value)}, err
}
