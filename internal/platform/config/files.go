package config

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 4 * MiB

// ReadFile returns a settings file as UTF-8, honouring a byte order mark.
func ReadFile(name string) ([]byte, error) { return ReadFileUpTo(name, maxFileSize) }

// ReadFileUpTo is ReadFile with another limit.
func ReadFileUpTo(name string, limit Size) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > int(limit) {
		return nil, fmt.Errorf("%s is over the limit of %v", name, limit)
	}
	return text, err
}
