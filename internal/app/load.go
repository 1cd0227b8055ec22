package app

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
)

const defaultFile = "hotpath.yaml"

// A loader remembers how settings were read, so that a reload reads them the same way.
type loader struct {
	file string // as given to Load
	// alone is true for [LoadAlone].
	alone bool
	// hasMounts is true in a binary with handlers of its own, whose owner may not know that it can collect events.
	hasMounts bool
	// dotEnv is what .env has added to the process's environment.
	dotEnv config.DotEnv
}

// Load reads and validates the settings. With file "" they come from HOTPATH_CONFIG, else from
// hotpath.yaml if there is one. mounts are those of the binary.
func Load(file string, mounts ...route.Mount) (*Config, error) {
	return loader{file: file, hasMounts: len(mounts) > 0}.load(new(reload.Change))
}

// LoadAlone is Load for a file that must mean the same anywhere: it reads no .env, and no variable
// fills in or overrides a setting. The file must set listen, whose default is the host's.
func LoadAlone(file string) (*Config, error) {
	return loader{file: file, alone: true}.load(new(reload.Change))
}

// loadAgain reads the settings as they are now. Aborting the change puts the environment back.
func (c *Config) loadAgain(change *reload.Change) (*Config, error) {
	next, err := c.loader.load(change)
	if err != nil {
		return nil, err
	}
	// A file that is gone for a moment must not turn into the defaults, which take any write key.
	if c.Source != "" && next.Source != c.Source {
		return nil, fmt.Errorf("the settings came from %s, and would now come from %s, which needs a restart", c.Source, cmp.Or(next.Source, "the defaults"))
	}
	// Nor must one that is being rewritten, or that a failed command has left empty.
	if next.isBlank && !c.isBlank {
		return nil, fmt.Errorf("%s is empty now; to go back to the defaults, write {} in it", c.Source)
	}
	return next, c.loader.dotEnv.RefuseRestarts(next.loader.dotEnv)
}

func (l loader) load(change *reload.Change) (*Config, error) {
	c, doc, err := l.decode(change)
	if err != nil {
		return nil, err
	}
	c.check(doc.Root())
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// decode reads the settings without checking them.
func (l loader) decode(change *reload.Change) (*Config, *config.Document, error) {
	if !l.alone {
		before := l.dotEnv
		after, err := before.Read(l.dotEnvFiles()...)
		if err != nil {
			return nil, nil, err
		}
		before.Replace(after)
		change.OnAbort(func() { after.Replace(before) })
		l.dotEnv = after
	}
	source, text, err := l.read()
	if err != nil {
		return nil, nil, err
	}
	c := &Config{Source: source, isBlank: len(bytes.TrimSpace(text)) == 0, loader: l}
	doc, err := l.document(source)
	if err != nil {
		return nil, nil, err
	}
	if err := doc.Decode(text, c); err != nil {
		return nil, nil, err
	}
	c.applyVariables(doc.Root(), l.lookup)
	return c, doc, nil
}

func (l loader) dotEnvFiles() []string {
	return []string{filepath.Join(filepath.Dir(l.file), ".env"), ".env"}
}

func (l loader) lookup(variable string) (value string, set bool) {
	if l.alone {
		return "", false
	}
	return os.LookupEnv(variable)
}

func (l loader) document(source string) (*config.Document, error) {
	dir, err := filepath.Abs(filepath.Dir(l.file))
	if err != nil {
		return nil, err
	}
	doc := config.New(source, dir, l.lookup)
	offerBackEnds(doc)
	return doc, nil
}

func (l loader) read() (source string, text []byte, err error) {
	if l.file != "" {
		text, err = config.ReadFile(l.file)
		return l.file, text, err
	}
	if inline := os.Getenv(configVariable); inline != "" {
		return configVariable, []byte(inline), nil
	}
	text, err = config.ReadFile(defaultFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	}
	return defaultFile, text, err
}

// Settings describes every setting, those of every back end included.
func Settings() config.Setting {
	doc := config.New("", "", os.LookupEnv)
	offerBackEnds(doc)
	return doc.Outline(reflect.TypeFor[Config]())
}
