package app

import (
	"maps"
	"slices"
	"strings"

	"hotpath/internal/platform/config"
)

// A backEnd is what one URL scheme stands for. C is the settings of a sink, a store or a document,
// and Open the type of function that opens one.
type backEnd[C, Open any] struct {
	// keys are the settings that it takes, among those that not every back end does.
	keys []string
	// check may be nil.
	check func(at config.Place, c *C)
	open  Open
}

// backEnds has a part's back ends by scheme.
type backEnds[C, Open any] map[string]backEnd[C, Open]

// check validates url, which is a field of c, and the settings that depend on its scheme.
func (all backEnds[C, Open]) check(at config.Place, url *config.URL, c *C) {
	schemes := slices.Sorted(maps.Keys(all))
	*url = at.Key("url").CheckURL(*url, schemes...)
	chosen, ok := all[url.Scheme()]
	if !ok {
		return
	}
	takers := map[string][]string{}
	for _, scheme := range schemes {
		for _, key := range all[scheme].keys {
			takers[key] = append(takers[key], scheme+"://")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(takers)) {
		if at.Key(key).IsSet() && !slices.Contains(chosen.keys, key) {
			at.Key(key).Failf("is for %s, and this url is %s://", strings.Join(takers[key], " or "), url.Scheme())
		}
	}
	if chosen.check != nil {
		chosen.check(at, c)
	}
}

var awsKeys = []string{"endpoint", "region", "profile"}
