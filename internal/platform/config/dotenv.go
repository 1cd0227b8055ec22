package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

// A DotEnv is the variables that .env files add to the process's environment, where libraries such
// as the AWS SDK find them too. Variables that the process was started with stay as they are.
type DotEnv map[string]string

// Read returns what the files would add now, in place of d. Earlier files win, and any may be missing.
func (d DotEnv) Read(files ...string) (DotEnv, error) {
	next := DotEnv{}
	lookup := func(name string) (string, bool) {
		if value, ok := next[name]; ok {
			return value, true
		}
		if _, added := d[name]; added {
			return "", false
		}
		return os.LookupEnv(name)
	}
	for _, file := range files {
		variables, err := readDotEnv(file, lookup)
		if err != nil {
			return nil, err
		}
		for name, value := range variables {
			if _, set := lookup(name); !set {
				next[name] = value
			}
		}
	}
	return next, nil
}

// Replace changes the environment, which has the variables of d, to have those of next instead.
func (d DotEnv) Replace(next DotEnv) {
	// Read lets through no name or value that these calls refuse.
	for name := range d {
		if _, stays := next[name]; !stays {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range next {
		_ = os.Setenv(name, value)
	}
}

// Original returns the environment without the variables of d.
func (d DotEnv) Original() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, added := d[name]
		return added
	})
}

// readOnce has the variables that Go's standard library reads once in a process's life.
var readOnce = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// RefuseRestarts names the variables that differ in next, and that a running process cannot heed.
func (d DotEnv) RefuseRestarts(next DotEnv) error {
	var errs []error
	for _, name := range readOnce {
		if d[name] != next[name] {
			errs = append(errs, fmt.Errorf("%s in .env was changed, which needs a restart or an upgrade", name))
		}
	}
	return errors.Join(errs...)
}

func readDotEnv(name string, lookup func(string) (string, bool)) (map[string]string, error) {
	// A folder of that name is a Python virtual environment.
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, nil
	}
	text, err := ReadFile(name)
	if err != nil {
		return nil, err
	}
	variables, err := parseDotEnv(string(text), lookup)
	_, unnamed := variables[""]
	if err != nil || unnamed {
		// The library's error quotes the rest of the file.
		return nil, fmt.Errorf("%s: every line must be NAME=value or a # comment, and every quote must be closed", name)
	}
	return variables, nil
}

var dollar = regexp.MustCompile(`\\?\$(\{\w+\})?`)

// parseDotEnv departs from the library in two ways. A bare $ is text, since it is more often in a
// password than before a name. And ${NAME} sees the real environment, not only the lines above it.
func parseDotEnv(text string, lookup func(string) (string, bool)) (map[string]string, error) {
	const standIn = "\x00" // which no variable can hold
	inherited := map[string]string{}
	text = dollar.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$" {
			return standIn
		}
		name := strings.Trim(found, `\${}`)
		if value, _ := lookup(name); value != "" {
			inherited[name] = value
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
