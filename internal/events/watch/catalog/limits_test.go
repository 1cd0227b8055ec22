package catalog

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeysThatComeWithEveryTypeTakeNoMoreRoom(t *testing.T) {
	s := newContents().source("web")
	tracks := s.names("track")
	for name := range 20 {
		at := int64(name+1) * 1000
		e := s.addName(tracks, fmt.Sprint(name), at)
		for key := range 1000 {
			for _, valueType := range []string{"string", "number", "boolean", "null", "object", "array"} {
				s.addProperty(e, fmt.Sprint("properties.k", key), valueType, at).Count.add(at, 1)
			}
		}
	}
	tallies := 0
	for _, e := range tracks.ByName {
		for _, p := range e.Properties {
			tallies += len(*p)
		}
	}
	assert.Equal(t, tallies, s.properties)
	assert.LessOrEqual(t, tallies, maxSourceProperties)
	assert.Len(t, tracks.ByName["0"].Properties, 1000, "the oldest stay")
}
