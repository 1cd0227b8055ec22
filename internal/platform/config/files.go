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
func ReadFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), int64(maxFileSize)+1))
	if len(text) > int(maxFileSize) {
		return nil, fmt.Errorf("%s is over the limit of %v", name, maxFileSize)
	}
	return text, err
}
