package edit

import (
	"iter"
	"slices"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

var (
	// No step may change these, since Hotpath and its sinks go by them.
	fixedFields = []string{"messageId", "receivedAt", "sourceName", "_blocked"}
	// These may be changed, and not taken away.
	neededFields = []string{"type", "timestamp"}
	// Erasure finds an event by these.
	idFields = []string{"userId", "anonymousId", "previousId"}
)

// A pair is one `path: value` of an action's settings.
type pair struct {
	at   config.Place
	path jsonpath.Path
	// value is JSON.
	value string
}

// pairs yields those whose paths a step may change, and reports the others.
func pairs(at config.Place, settings config.JSON, example string) iter.Seq[pair] {
	return func(yield func(pair) bool) {
		if settings[0] != '{' || settings == "{}" {
			at.Failf("must be a group of paths, such as %s", example)
			return
		}
		for key, value := range rawjson.Members(string(settings)) {
			at := at.Key(rawjson.Text(key))
			if path, ok := parsePath(at, rawjson.Text(key)); ok && !yield(pair{at, path, value}) {
				return
			}
		}
	}
}

func parsePath(at config.Place, text string) (path jsonpath.Path, ok bool) {
	if err := path.UnmarshalText([]byte(text)); err != nil {
		at.Failf("%v", err)
		return path, false
	}
	return path, checkPath(at, path)
}

// checkPath reports whether a step may change what the path selects.
func checkPath(at config.Place, path jsonpath.Path) bool {
	if path.IsRoot() {
		at.Failf("must be the path of a value in the event, such as $.properties.plan")
		return false
	}
	for _, field := range fixedFields {
		if selects(path, field) || path.Example()[0] == field {
			at.Failf("would change the event's own %s, which no step may", field)
			return false
		}
	}
	return true
}

// checkRemoval reports a path that would take away what an event needs.
func checkRemoval(at config.Place, path jsonpath.Path, alsoNeeded ...string) {
	for _, field := range slices.Concat(neededFields, alsoNeeded) {
		if selects(path, field) {
			at.Failf("would take away the event's own %s; name where the value is, such as $.properties..%[1]s", field)
		}
	}
}

func selects(path jsonpath.Path, field string) bool {
	return jsonpath.AnySelects([]jsonpath.Path{path}, jsonpath.Location{field})
}

func compile(at config.Place, paths ...jsonpath.Path) *jsonpath.State {
	state, err := jsonpath.Compile(paths)
	if err != nil {
		at.Failf("%v", err)
	}
	return state
}
