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
	// rules has one for each path in the two machines.
	rules []rule
	root  *jsonpath.State
	// anywhere also matches below the root.
	anywhere *jsonpath.State
}

// RudderStack's servers and exports have the address in request_ip.
var ipPaths = []jsonpath.Path{mustParse("$.context.ip"), mustParse("$.request_ip")}

func mustParse(text string) (path jsonpath.Path) {
	if err := path.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return path
}

// Compile joins groups of settings that have passed Check, and returns nil if they have no rule.
// A value that several select is dropped if any says so, and otherwise hashed once, by the first.
//
// before has the groups that may have been applied to the events already. What those have hashed
// under the same key is not hashed again.
func Compile(groups []*Config, before ...*Config) (*Rules, error) {
	var rules []rule
	add := func(paths []jsonpath.Path, what rule) {
		for _, what.path = range paths {
			rules = append(rules, what)
		}
	}
	for _, c := range groups {
		add(c.Drop, rule{action: drop})
		add(c.Hash, rule{action: hash, key: newHashKey(c.HashKey)})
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
	r.root, err = jsonpath.Compile(paths)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		paths[i] = path.Anywhere()
	}
	r.anywhere, err = jsonpath.Compile(paths)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// A verdict is what all the rules that select a value come to.
type verdict struct {
	drop, mask, hashedBefore bool
	key                      *hashKey
	// address is the value, if it is to be masked and is one.
	address netip.Addr
}

func (r *Rules) verdictFor(s *jsonpath.State) (v verdict) {
	for _, i := range s.Selected {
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
	return v
}
