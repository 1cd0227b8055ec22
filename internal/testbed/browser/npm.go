package browser

import (
	"net/http"
	"os"
	"strings"

	"hotpath/internal/testbed"
)

// ImportMap lets a page import Segment's consent wrapper by its name, if ServeNPM serves /npm/.
const ImportMap = `<script type="importmap">{"imports": {
  "tslib": "/npm/tslib/tslib.es6.js",
  "@segment/analytics-generic-utils": "/npm/@segment/analytics-generic-utils/dist/esm/index.js",
  "@segment/analytics-consent-tools": "/npm/@segment/analytics-consent-tools/dist/esm/index.js"
}}</script>`

// ServeNPM serves the installed packages, and completes an import that has no extension, as a bundler would.
func ServeNPM(w http.ResponseWriter, r *http.Request) {
	path := testbed.Path("node_modules" + strings.TrimPrefix(r.URL.Path, "/npm"))
	for _, ending := range []string{".js", "/index.js"} {
		if _, err := os.Stat(path + ending); err == nil {
			http.Redirect(w, r, r.URL.Path+ending, http.StatusFound)
			return
		}
	}
	http.ServeFile(w, r, path)
}
