package privacy

import "hotpath/internal/platform/jsonpath"

// HidesKey reports whether the last key of a location is gone once the rules are applied: its value is
// dropped, or one around it is dropped or replaced. A report on events must not show such a key.
func (r *Rules) HidesKey(at jsonpath.Location) bool {
	if r == nil {
		return false
	}
	state := r.root
	for i := 0; i < len(at) && state != nil; i++ {
		if index, isIndex := at[i].(int); isIndex {
			state = state.Index(index)
		} else {
			key, _ := at[i].(string)
			state = state.Key([]byte(key))
		}
		var v verdict
		if state != nil {
			r.consult(&v, state)
		}
		if v.drop || v.hides() && i < len(at)-1 {
			return true
		}
	}
	return false
}
