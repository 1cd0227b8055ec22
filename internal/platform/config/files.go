package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/joho/godotenv"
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

// LoadDotEnv adds the variables in the named file, if there is one, to the environment, where
// libraries such as the AWS SDK find them too. Variables that are already set stay as they are.
func LoadDotEnv(name string) error {
	// A folder of that name is a Python virtual environment.
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil
	}
	text, err := ReadFile(name)
	if err != nil {
		return err
	}
	variables, err := parseDotEnv(string(text))
	if _, unnamed := variables[""]; err != nil || unnamed {
		// The library's error quotes the rest of the file.
		return fmt.Errorf("%s: every line must be NAME=value or a # comment, and every quote must be closed", name)
	}
	for variable, value := range variables {
		if _, set := os.LookupEnv(variable); !set {
			if err := os.Setenv(variable, value); err != nil {
				return fmt.Errorf("%s: %s: %w", name, variable, err)
			}
		}
	}
	return nil
}

var dollar = regexp.MustCompile(`\\?\$(\{\w+\})?`)

// parseDotEnv departs from the library in two ways. A bare $ is text, since it is more often in a
// password than before a name. And ${NAME} sees the real environment, not only the lines above it.
func parseDotEnv(text string) (map[string]string, error) {
	const standIn = "\x00" // which no variable can hold
	inherited := map[string]string{}
	text = dollar.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$" {
			return standIn
		}
		if name := strings.Trim(found, `\${}`); os.Getenv(name) != "" {
			inherited[name] = os.Getenv(name)
		}
		return found
	})
	prelude, _ := godotenv.Marshal(inherited) // It cannot fail.
	variables, err := godotenv.Unmarshal(prelude + "\n" + text)
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, standIn, "$")
	}
	return variables, err
}
