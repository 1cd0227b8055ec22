package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExcerptsKeepEveryDifferenceOfLongTexts(t *testing.T) {
	var left []string
	for i := range 5000 {
		left = append(left, fmt.Sprint("line ", i))
	}
	long := strings.Repeat("x", 30_000)
	right := append([]string{"new first"}, left...)
	right[2501] = "changed"
	l, r := excerpts(append(left, long+"left"), append(right, long+"right"))
	assert.Contains(t, l, "line 2499\nline 2500\nline 2501\n")
	assert.Contains(t, r, "line 2499\nchanged\nline 2501\n")
	assert.True(t, strings.HasPrefix(r, "new first\nline 0\nline 1\nline 2\n⋯ 2494 equal lines\n"), r)
	assert.Contains(t, l, "xxleft")
	assert.Contains(t, r, "xxright")
	assert.Less(t, len(r), 1000)

	l, r = excerpts(left, nil)
	assert.LessOrEqual(t, len(l), shownBody+len("…"))
	assert.Empty(t, r)
}
