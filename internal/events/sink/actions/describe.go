package actions

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/route"
)

// A Destination is one of the package's, as `hotpath destinations` shows it.
type Destination struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Obstacle says why it cannot work here, if that is known.
	Obstacle string `json:"obstacle"`
	// OAuth is refresh_token or access_token if `oauth` must have that.
	OAuth  string `json:"oauth"`
	Erases bool   `json:"erases"`
	// Variables are for `env`.
	Variables []string `json:"variables"`
	Settings  []Field  `json:"settings"`
	Actions   []Action `json:"actions"`
	Presets   []struct {
		Action    string `json:"action"`
		Subscribe string `json:"subscribe"`
	} `json:"presets"`
}

// OAuthSettings names those that a sink of the destination needs.
func (d *Destination) OAuthSettings() []string {
	return map[string][]string{byRefreshToken: {"client_id", "client_secret", byRefreshToken}, byAccessToken: {byAccessToken}}[d.OAuth]
}

// An Action is one thing that a destination can do with an event.
type Action struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Subscribe is its default query.
	Subscribe string  `json:"subscribe"`
	Batches   bool    `json:"batches"`
	Fields    []Field `json:"fields"`
}

// A Field is a setting of a destination, or a part of an action's mapping.
type Field struct {
	Name        string           `json:"name"`
	Type        string           `json:"type"`
	Required    bool             `json:"required"`
	Default     jsontext.Value   `json:"default,omitzero"`
	Choices     []jsontext.Value `json:"choices"`
	Description string           `json:"description"`
}

// IsNeeded reports whether the team must give the field a value.
func (f *Field) IsNeeded() bool { return f.Required && f.Default == nil }

// listPatience is for loading every destination.
const listPatience = 5 * time.Minute

// List describes every destination in the package.
func List(ctx context.Context, packageDir string) (all []Destination, err error) {
	err = ask(ctx, "list", packageDir, "", &all)
	return all, err
}

// Describe describes one.
func Describe(ctx context.Context, packageDir, name string) (d Destination, err error) {
	err = ask(ctx, "describe", packageDir, name, &d)
	return d, err
}

func ask(ctx context.Context, call, packageDir, name string, output any) error {
	if _, err := readManifest(packageDir); err != nil {
		return fmt.Errorf("this %w", err)
	}
	c, err := startChild()
	if err != nil {
		return fmt.Errorf("this %w", err)
	}
	defer c.stop("was stopped")
	return c.call(ctx, listPatience, call, route.Marshal(map[string]string{"package": packageDir, "name": name}), output)
}

// manifest names the version of the package that is tested.
//
//go:embed package.json
var manifest []byte

// Install has npm put the package at packageDir, with none of its scripts run.
func Install(ctx context.Context, packageDir string, output io.Writer) error {
	project, ok := strings.CutSuffix(filepath.ToSlash(packageDir), "/"+DefaultPackage)
	if !ok {
		return fmt.Errorf("npm cannot install into %s, which does not end in %s", packageDir, DefaultPackage)
	}
	file := filepath.Join(project, "package.json")
	present, err := os.ReadFile(file)
	switch {
	case err == nil && !strings.Contains(string(present), `"name": "hotpath-actions"`):
		return fmt.Errorf("%s is another project's; set ingest.actions_package to a folder of its own, such as actions/%s", file, DefaultPackage)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := errors.Join(os.MkdirAll(project, 0o755), os.WriteFile(file, manifest, 0o644)); err != nil {
		return err
	}
	npm := exec.CommandContext(ctx, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error")
	npm.Dir, npm.Stdout, npm.Stderr = project, output, output
	if err := npm.Run(); err != nil {
		return fmt.Errorf("npm install: %w", err)
	}
	return nil
}
