// Package demo runs all four parts on loopback, for a made-up news site and its made-up readers.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"hotpath/internal/app"
)

// lifetime keeps a forgotten demo from filling the disk.
const lifetime = 8 * time.Hour

//go:embed *.tmpl
var templates embed.FS

// Run runs the demo until ctx ends, and leaves nothing behind.
func Run(ctx context.Context, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(ctx, lifetime)
	defer cancel()
	dir, err := os.MkdirTemp("", "hotpath-demo-")
	if err != nil {
		return fmt.Errorf("the demo needs a temporary folder: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	monolith, err := serve(newMonolith(time.Now()))
	if err != nil {
		return err
	}
	defer monolith.close()
	candidate, err := serve(newCandidate())
	if err != nil {
		return err
	}
	defer candidate.close()

	settings := filepath.Join(dir, "hotpath.yaml")
	if err := writeFiles(settings, monolith.url, candidate.url); err != nil {
		return err
	}
	c, err := app.LoadAlone(settings)
	if err != nil {
		return err
	}
	if err := inventPast(c.Folder(), time.Now()); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "hotpath.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	running, err := app.Start(context.WithoutCancel(ctx), c, app.Options{Logs: log})
	if err != nil {
		return err
	}
	_, err = out.Write(render("welcome.txt.tmpl", map[string]string{
		"Console": running.AdminURL(), "Server": running.URL(), "Carve": running.CarveURL(),
		"Dir": dir, "Command": fmt.Sprintf(`%s -c "%s"`, program(), settings),
	}))
	if err == nil {
		sendTraffic(ctx, running.URL(), running.CarveURL())
	}
	return errors.Join(err, running.Stop())
}

// program is this binary as another terminal can start it, whichever folder that one is in.
func program() string {
	name := os.Args[0]
	if path, err := filepath.Abs(name); err == nil && name != filepath.Base(name) {
		name = path
	}
	if strings.Contains(name, " ") {
		return `"` + name + `"`
	}
	return name
}

// writeFiles writes the settings, and beside them what they name.
func writeFiles(settings, monolith, candidate string) error {
	dir := filepath.Dir(settings)
	if err := os.Mkdir(filepath.Join(dir, "articles"), 0o700); err != nil {
		return err
	}
	files := map[string][]byte{
		settings:                          render("hotpath.yaml.tmpl", map[string]string{"Monolith": monolith, "Candidate": candidate}),
		filepath.Join(dir, "plan.yaml"):   render("plan.yaml.tmpl", nil),
		filepath.Join(dir, "banner.json"): []byte(`{"text":"Polls have closed. Edit this file, and every viewer sees it."}` + "\n"),
	}
	for id := range articles {
		files[filepath.Join(dir, "articles", articleKey(id))] = article(id)
	}
	for name, text := range files {
		if err := os.WriteFile(name, text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// render panics on a template that is wrong, since they are part of the binary.
func render(name string, values map[string]string) []byte {
	var text bytes.Buffer
	if err := template.Must(template.ParseFS(templates, name)).Execute(&text, values); err != nil {
		panic(err)
	}
	return text.Bytes()
}
