package load

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Target is a server to load.
type Target struct {
	Name string
	URL  *url.URL
	// Price is in dollars a month, or 0 if it is not known.
	Price float64
}

// ParseTargets reads arguments of the form [NAME=]URL, and prices of the form NAME=DOLLARS.
func ParseTargets(args, prices []string) ([]Target, error) {
	var targets []Target
	named := func(name string) int {
		return slices.IndexFunc(targets, func(t Target) bool { return t.Name == name })
	}
	for i, arg := range args {
		name, address, ok := strings.Cut(arg, "=")
		if !ok || strings.Contains(name, "://") {
			name, address = "", arg
		}
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			// The argument is not quoted, as it may hold a password.
			return nil, fmt.Errorf("target %d must be a URL that starts with http:// or https://, or NAME=URL", i+1)
		}
		if name != "" && named(name) >= 0 {
			return nil, fmt.Errorf("two targets are called %q", name)
		}
		targets = append(targets, Target{Name: name, URL: u})
	}
	for i := range targets {
		targets[i].Name = cmp.Or(targets[i].Name, defaultName(targets, i))
	}
	// Nor is a price, which may have been given a URL for its name.
	for n, price := range prices {
		name, amount, _ := strings.Cut(price, "=")
		dollars, err := strconv.ParseFloat(strings.TrimPrefix(amount, "$"), 64)
		if err != nil || !(dollars > 0) || math.IsInf(dollars, 0) {
			return nil, fmt.Errorf("--price number %d must be NAME=DOLLARS_A_MONTH, such as small=7.50", n+1)
		}
		i := named(name)
		if i < 0 {
			return nil, fmt.Errorf("--price number %d names no target; write the target as NAME=URL", n+1)
		}
		targets[i].Price = dollars
	}
	return targets, nil
}

// defaultName is as much of a target's URL as tells it from the others. A query may hold a token, so
// targets that differ only there go by their place among the arguments.
func defaultName(targets []Target, i int) string {
	others, u := slices.Concat(targets[:i], targets[i+1:]), targets[i].URL
	for _, form := range []func(*url.URL) string{
		func(u *url.URL) string { return u.Host },
		func(u *url.URL) string { return u.Host + u.Path },
	} {
		if !slices.ContainsFunc(others, func(t Target) bool { return t.Name == form(u) || form(t.URL) == form(u) }) {
			return form(u)
		}
	}
	return fmt.Sprintf("%s%s#%d", u.Host, u.Path, i+1)
}

// withoutQuery is a request's URL as reports have it. Even a parameter's name may be a token.
func withoutQuery(u url.URL) string {
	if u.RawQuery != "" {
		u.RawQuery = "..."
	}
	return u.String()
}
