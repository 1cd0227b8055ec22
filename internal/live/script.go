package live

import (
	"embed"
	"io/fs"
	"regexp"
	"slices"
	"sync"

	"hotpath/internal/platform/route"
)

//go:embed client/*.js
var clientModules embed.FS

// publicModules are those whose exports pages get.
var publicModules = []string{"client/live.js", "client/patch.js"}

var (
	// moduleImport matches an import from another of the client's modules, which takes one line.
	moduleImport = regexp.MustCompile(`(?m)^.* from '\./\w+\.js'.*\n`)
	moduleExport = regexp.MustCompile(`(?m)^export `)
)

// Script returns /v1/live.js: the modules in client, joined so that a page needs one request.
func Script() []byte {
	var script []byte
	files, _ := fs.Glob(clientModules, "client/*.js") // The pattern is valid, and embedded files can be read.
	for _, file := range files {
		module, _ := clientModules.ReadFile(file)
		module = moduleImport.ReplaceAll(module, nil)
		if !slices.Contains(publicModules, file) {
			module = moduleExport.ReplaceAll(module, nil)
		}
		script = append(script, module...)
		script = append(script, '\n')
	}
	return script
}

var scriptResource = sync.OnceValue(func() *resource {
	script := Script()
	return new(newResource(script, hash(script), "text/javascript; charset=utf-8"))
})

func serveScript(w *route.Reply, r *route.Request) {
	w.Add("Cache-Control", "public, max-age=300, stale-while-revalidate=86400")
	scriptResource().serve(w, r)
}
