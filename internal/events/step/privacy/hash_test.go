package privacy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/step/privacy"
)

func TestOnlyWhatARuleCouldHaveWrittenLooksHashed(t *testing.T) {
	hash := privacy.NewIDHasher([]*privacy.Config{{HashKey: "key"}}, nil).Forms("ann")[1]
	assert.True(t, privacy.LooksHashed([]byte(hash)))
	for _, other := range []string{strings.ToUpper(hash), hash[1:], hash + "0", hash[:30] + "g" + hash[31:], ""} {
		assert.False(t, privacy.LooksHashed([]byte(other)), other)
	}
}
