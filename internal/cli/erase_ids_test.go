package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func usersIn(file string) ([]string, error) {
	f, cmd := eraseFlags{from: "-"}, new(cobra.Command)
	cmd.SetIn(strings.NewReader(file))
	err := f.gatherIDs(cmd, nil)
	return f.ids.Users, err
}

func TestIDsAreReadAsEditorsSaveThem(t *testing.T) {
	for name, file := range map[string]string{
		"Excel's CSV UTF-8": "\ufeff007\r\nbé\r\n",
		"two of those":      "\ufeff007\r\n\ufeffbé\r\n",
		"Notepad's UTF-16":  "\xff\xfe0\x000\x007\x00\r\x00\n\x00b\x00\xe9\x00",
		"padded":            " 007\u00a0\n\nbé\t\n",
		"JSON":              `"007"` + "\n" + `{"userId":"b\u00e9"}`,
	} {
		users, err := usersIn(file)
		assert.NoError(t, err, name)
		assert.Equal(t, []string{"007", "bé"}, users, name)
	}
	users, err := usersIn(`{"userId":123456789012345678901}` + "\n12e34\n" + `{"userId":"1E+15"}`)
	assert.NoError(t, err)
	assert.Equal(t, []string{"123456789012345678901", "12e34", "1E+15"}, users)
}

func TestAnIDThatWouldMatchNothingIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"1.23457E+17":    "rounded",
		`"1,23457E+17"`:  "rounded",
		"\u200bu123":     `"\u200bu123" has an invisible character`,
		"b\xe9":          "not UTF-8",
		`["u1","u2"]`:    "array is not read",
		"u1;Ann":         "one id",
		`"u1","Ann"`:     "must be an id",
		`{"user_id":42}`: "must be an id",
	} {
		_, err := usersIn("first\n" + line)
		assert.ErrorContains(t, err, "-:2: ", line)
		assert.ErrorContains(t, err, want, line)
	}
}
