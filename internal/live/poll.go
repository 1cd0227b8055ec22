package live

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"hotpath/internal/platform/route"
)

// defaultCacheControl lets a CDN ask once an interval, however many ask it. It has max-age because
// some CDNs serve nothing stale under s-maxage.
func defaultCacheControl(every time.Duration) string {
	seconds := int(math.Ceil(every.Seconds()))
	return fmt.Sprintf("public, max-age=%d, stale-while-revalidate=%d, stale-if-error=%d", seconds, 2*seconds, max(60, 2*seconds))
}

func (d *document) poll(w *route.Reply, r *route.Request) {
	s := d.state.Load()
	if s.version == nil {
		w.Add("Cache-Control", "no-store")
		w.Fail(route.Errorf(http.StatusServiceUnavailable, "no_version_yet", "the source of %s has not given a good version yet; the server's log says why", d.Name))
		return
	}
	w.Add("Cache-Control", d.CacheControl)
	w.Add("Access-Control-Expose-Headers", "*")
	// Also when false: a cache that is answered 304 keeps every header that the 304 does not replace.
	w.Add("Hotpath-Stale", strconv.FormatBool(s.stale()))
	if s.version.rank.text != "" {
		w.Add("Hotpath-Version", s.version.rank.text)
	}
	s.version.serve(w, r)
}
