package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"hotpath/internal/serve/admin"
)

// Dial finds the server that runs with the settings in file, which is as for [Load]. The settings
// may have mistakes in them, since those are not what the server runs with.
func Dial(ctx context.Context, file string) (*admin.Client, error) {
	c, mistake := Load(file)
	if mistake != nil {
		c = salvage(file)
	}
	if c == nil {
		return nil, mistake
	}
	client, err := admin.Dial(ctx, c.identity(), c.AdminTLS.Scheme(), cmp.Or(c.AdminListen, defaultAdminListen), c.AdminToken)
	if err != nil && mistake != nil {
		err = errors.Join(err, fmt.Errorf("the settings also have a mistake, which may be why:\n%w", mistake))
	}
	return client, err
}

var adminLine = regexp.MustCompile(`(?m)^["']?(data_dir|admin_listen|admin_token)\b.*`)

// salvage reads what it can of the settings that lead to a server. It returns nil without a file.
func salvage(file string) *Config {
	l := loader{file: file}
	source, text, err := l.read()
	if err != nil {
		return nil
	}
	decode := func(text []byte) (*Config, error) {
		doc, err := l.document(source)
		if err != nil {
			return nil, err
		}
		c := &Config{Source: source}
		if err := doc.Decode(text, c); err != nil {
			return nil, err
		}
		c.applyVariables(doc.Root(), l.lookup)
		c.DataDir = doc.Root().Path(c.DataDir)
		return c, nil
	}
	c, err := decode(text)
	if err != nil { // It is not YAML as a whole, but these lines may be.
		var lines []byte
		for _, line := range adminLine.FindAll(text, -1) {
			lines = fmt.Appendf(lines, "%s\n", line)
		}
		c, _ = decode(lines)
	}
	return c
}

func (c *Config) identity() admin.Identity {
	id := admin.Identity{DataDir: c.DataDir}
	if c.Source != "" && c.Source != configVariable {
		id.SettingsFile, _ = filepath.Abs(c.Source) // Loading has needed the working folder too.
	}
	return id
}
