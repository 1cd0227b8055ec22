package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
)

func fileWith(t *testing.T, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), ".env")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func TestTheEnvironmentWinsOverAnyFileAndAnEarlierFileOverALater(t *testing.T) {
	t.Setenv("ENV_OUTER", "outer")
	first, second := fileWith(t, "ENV_OUTER=first\nENV_A=first"), fileWith(t, "ENV_A=second\nENV_B=${ENV_OUTER}/$ENV_A")
	got, err := config.DotEnv{}.Read(filepath.Join(t.TempDir(), "absent"), t.TempDir(), first, second)
	require.NoError(t, err)
	assert.Equal(t, config.DotEnv{"ENV_A": "first", "ENV_B": "outer/$ENV_A"}, got)
}

func TestReadingAgainReplacesWhatTheFileAddedBefore(t *testing.T) {
	t.Setenv("ENV_CHANGED", "old")
	t.Setenv("ENV_REMOVED", "old")
	before := config.DotEnv{"ENV_CHANGED": "old", "ENV_REMOVED": "old"}
	assert.NotContains(t, before.Original(), "ENV_CHANGED=old")

	after, err := before.Read(fileWith(t, "ENV_CHANGED=new"))
	require.NoError(t, err)
	before.Replace(after)
	assert.Equal(t, "new", os.Getenv("ENV_CHANGED"))
	assert.NotContains(t, os.Environ(), "ENV_REMOVED=old")
}

func TestOnlyAVariableThatGoReadsOnceNeedsARestart(t *testing.T) {
	before := config.DotEnv{"HTTPS_PROXY": "a", "OTHER": "a"}
	assert.NoError(t, before.RefuseRestarts(config.DotEnv{"HTTPS_PROXY": "a", "OTHER": "b"}))
	assert.ErrorContains(t, before.RefuseRestarts(config.DotEnv{"OTHER": "a"}), "HTTPS_PROXY in .env was changed")
}

func TestABrokenDotEnvIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, text := range []string{"A=\"s3cret\nB=1", "s3cret"} {
		_, err := config.DotEnv{}.Read(fileWith(t, text))
		require.ErrorContains(t, err, "every line must be NAME=value")
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		text, err := config.ReadFile(fileWith(t, saved))
		require.NoError(t, err)
		assert.Equal(t, "aé", string(text))
	}
}

func TestAFileOverTheLimitIsRefusedAndNotCutShort(t *testing.T) {
	full := strings.Repeat("#", int(4*config.MiB))
	_, err := config.ReadFile(fileWith(t, full))
	assert.NoError(t, err)
	_, err = config.ReadFile(fileWith(t, full+"#"))
	assert.ErrorContains(t, err, "over the limit of 4 MiB")
}
