package live

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/config"
)

const privateCacheControl = "private, no-cache"

var (
	forOneViewer = regexp.MustCompile(`(?i)(^|,)\s*(private|no-store)\s*(,|$)`)
	forEveryone  = regexp.MustCompile(`(?i)\b(public|s-maxage)\b`)
)

func (d *DocumentConfig) checkCacheControl(at config.Place) {
	if !httpguts.ValidHeaderFieldValue(d.CacheControl) {
		at.Failf("%q must fit on one header line, such as \"public, max-age=5\"", d.CacheControl)
	}
	if !d.isPrivate() || d.CacheControl == "" {
		return
	}
	if !forOneViewer.MatchString(d.CacheControl) || forEveryone.MatchString(d.CacheControl) {
		at.Failf("%q would let a shared cache give a private document to anyone; it must say private or no-store", d.CacheControl)
	}
}

// cacheControlHeader by default lets a CDN ask once an interval, however many ask it. It has
// max-age because some CDNs serve nothing stale under s-maxage.
func (d *DocumentConfig) cacheControlHeader() string {
	if d.CacheControl != "" {
		return d.CacheControl
	}
	if d.isPrivate() {
		return privateCacheControl
	}
	seconds := int(math.Ceil(d.Every.Seconds()))
	return fmt.Sprintf("public, max-age=%d, stale-while-revalidate=%d, stale-if-error=%d", seconds, 2*seconds, max(60, 2*seconds))
}

// stricter returns a Cache-Control for a reply that holds what two others would. a may be "".
func stricter(a, b string) string {
	if a == "" || a == b {
		return b
	}
	switch both := strings.ToLower(a + "," + b); {
	case strings.Contains(both, "no-store"):
		return "no-store"
	case strings.Contains(both, "private"):
		return privateCacheControl
	case freshSeconds(a) <= freshSeconds(b):
		return a
	}
	return b
}

// freshSeconds is how long every cache may serve a reply unchecked.
func freshSeconds(header string) int {
	var ages []int
	for directive := range strings.SplitSeq(strings.ToLower(header), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(directive), "=")
		if name == "max-age" || name == "s-maxage" || name == "no-cache" {
			seconds, _ := strconv.Atoi(value) // no-cache has none, which is 0.
			ages = append(ages, seconds)
		}
	}
	if ages == nil {
		return 0
	}
	return slices.Min(ages)
}
