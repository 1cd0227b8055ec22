package event

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSourceIsTheTopLevelSourceNameWhereverItStands(t *testing.T) {
	for line, want := range map[string]string{
		`{"type":"page","sourceName":"web"}`:                     "web",
		`{"sourceName":"web","name":"Home"}`:                     "web",
		`{"type":"page","sourceName":"w\u0065b"}`:                "web",
		`{"sourceName":"web","traits":{"a":1,"sourceName":"x"}}`: "web",
		`{"sourceName":"web","a,\"sourceName":"x"}`:              "web",
		`{"type":"page"}`:                                        "",
		``:                                                       "",
	} {
		assert.Equal(t, want, Line(line).Source(), line)
	}
}
