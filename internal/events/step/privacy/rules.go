package privacy

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	"hotpath/internal/platform/jsonpath"
)

type action int

const (
	drop action = iota
	hash
	mask
	// hashedBefore marks what was hashed, under the same key, before the spool.
	hashedBefore
)

type rule struct {
	path   jsonpath.Path
	action action
	key    *hashKey // for hash
}

// Rules are compiled, and safe for many goroutines. A nil *Rules changes nothing.
type Rules struct {
	// rules has one for each path in the machines. In root and anywhere, urlPaths may follow them.
	rules []rule
	root  *jsonpath.State
	// anywhere also matches below the root.
	anywhere *jsonpath.State
	// parameters is for the names in a URL's query. It is nil unless a path begins with "..".
	parameters *jsonpath.State
}

// RudderStack's servers and exports have the address in request_ip.
var ipPaths = mustParse("$.context.ip", "$.request_ip")

// Compile joins groups of settings that have passed Check, and returns nil if they have no rule.
// A value that several select is dropped if any says so, and otherwise hashed once, by the first.
//
// before has the groups that may have been applied to the events already. What those have hashed
// under the same key is not hashed again.
func Compile(groups []*Config, before ...*Config) (*Rules, error) {
	var rules []rule
	add := func(paths []jsonpath.Path, what rule) {
		for _, what.path = range withAliases(paths) {
			rules = append(rules, what)
		}
	}
	for _, c := range groups {
		add(c.Drop, rule{action: drop})
		add(c.Hash, rule{action: hash, key: newHashKey(c)})
		switch c.IP {
		case MaskIP:
			add(ipPaths, rule{action: mask})
		case DropIP:
			add(ipPaths, rule{action: drop})
		}
		for _, earlier := range before {
			if len(c.Hash) > 0 && earlier.HashKey == c.HashKey {
				add(earlier.Hash, rule{action: hashedBefore})
			}
		}
	}
	return compile(rules)
}

// With returns rules that hide all that either set does. It is r itself if newer hides nothing more.
func (r *Rules) With(newer *Rules) (*Rules, error) {
	if r == nil || newer == nil {
		return cmp.Or(r, newer), nil
	}
	all := slices.Clone(r.rules)
	for _, added := range newer.rules {
		isSame := func(known rule) bool {
			return known.action == added.action && reflect.DeepEqual(known.path, added.path)
		}
		if !slices.ContainsFunc(r.rules, isSame) {
			all = append(all, added)
		}
	}
	if len(all) == len(r.rules) {
		return r, nil
	}
	return compile(all)
}

func compile(rules []rule) (_ *Rules, err error) {
	if len(rules) == 0 {
		return nil, nil
	}
	r := &Rules{rules: rules}
	paths := make([]jsonpath.Path, len(rules))
	for i := range rules {
		paths[i] = rules[i].path
	}
	if slices.ContainsFunc(paths, jsonpath.Path.IsAnywhere) {
		r.parameters, err = compileParameters(paths)
		if err != nil {
			return nil, err
		}
		paths = append(paths, urlPaths...)
	}
	r.root, err = naming.Compile(paths)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		paths[i] = path.Anywhere()
	}
	r.anywhere, err = naming.Compile(paths)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// A verdict is what all the rules that select a value come to.
type verdict struct {
	drop, mask, hashedBefore bool
	key                      *hashKey
	// isID says that the value is one of the event's own ids, and isURL that it may have a query.
	isID, isURL bool
	// address is the value, if it is to be masked and is one.
	address netip.Addr
}

// consult adds to a verdict what the rules say that select a state's value.
func (r *Rules) consult(v *verdict, s *jsonpath.State) {
	for _, i := range s.Selected {
		if i >= len(r.rules) {
			v.isURL = true
			return
		}
		switch rule := &r.rules[i]; rule.action {
		case drop:
			v.drop = true
		case mask:
			v.mask = true
		case hashedBefore:
			v.hashedBefore = true
		case hash:
			if v.key == nil {
				v.key = rule.key
			}
		}
	}
}

// hides reports whether the value is not to stay as it is.
func (v *verdict) hides() bool { return v.drop || v.mask || v.key != nil }
