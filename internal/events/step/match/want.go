package match

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"hotpath/internal/platform/rawjson"
)

// A want is one of the things that a condition allows at a path.
type want interface {
	accepts(json []byte) bool
}

func parseWanted(json string) (wanted []want, err error) {
	items := []gjson.Result{gjson.Parse(json)}
	if items[0].IsArray() {
		items = items[0].Array()
	}
	if len(items) == 0 {
		return nil, errors.New("is an empty list, which nothing matches")
	}
	for _, item := range items {
		var w want
		switch {
		case item.IsArray():
			return nil, errors.New("has a list within a list; to look into an array, end the path in [*]")
		case item.IsObject():
			if w, err = parseRange(item); err != nil {
				return nil, err
			}
		case item.Type == gjson.String:
			w = NewPattern(item.Str)
		case item.Type == gjson.Number:
			w = number{item.Raw, item.Num}
		default:
			w = word(item.Raw)
		}
		wanted = append(wanted, w)
	}
	return wanted, nil
}

func isNumeric(w want) bool {
	switch w.(type) {
	case number, numberRange:
		return true
	}
	return false
}

// A word is true, false or null.
type word string

func (w word) accepts(json []byte) bool { return string(json) == string(w) }

type number struct {
	digits string
	value  float64
}

// accepts goes by the digits where a float could not tell two whole numbers apart.
func (n number) accepts(json []byte) bool {
	if string(json) == n.digits {
		return true
	}
	value, ok := numberOf(json)
	return ok && value == n.value && (math.Abs(value) < 1<<53 || strings.ContainsAny(n.digits+string(json), ".eE"))
}

func numberOf(json []byte) (value float64, ok bool) {
	if json[0] != '-' && json[0]-'0' > 9 {
		return 0, false
	}
	value, _ = strconv.ParseFloat(string(json), 64) // One that is too large is infinite.
	return value, true
}

// A numberRange has neither of its ends, each of which may be nil.
type numberRange struct{ above, below *float64 }

func parseRange(object gjson.Result) (r numberRange, err error) {
	members := object.Map()
	for key, end := range map[string]**float64{"above": &r.above, "below": &r.below} {
		if members[key].Type == gjson.Number {
			*end = new(members[key].Num)
			delete(members, key)
		}
	}
	switch {
	case len(members) > 0 || r == numberRange{}:
		err = errors.New("must be a value, a list of values, null, {above: NUMBER} or {below: NUMBER}")
	case r.above != nil && r.below != nil && *r.above >= *r.below:
		err = errors.New("no number is both above and below those; for either, use a list: [{above: N}, {below: N}]")
	}
	return r, err
}

func (r numberRange) accepts(json []byte) bool {
	value, ok := numberOf(json)
	return ok && (r.above == nil || value > *r.above) && (r.below == nil || value < *r.below)
}

func (p Pattern) accepts(json []byte) bool { return json[0] == '"' && p.Matches(rawjson.Text(json)) }
