package privacy

import (
	"slices"

	"hotpath/internal/platform/jsonpath"
)

// Lifted names the group's rules that the others, taken together, do not uphold. A drop upholds a hash.
func (c *Config) Lifted(others ...*Config) (rules []string) {
	var dropped, hidden []jsonpath.Path
	var addresses []string
	for _, other := range others {
		dropped = append(dropped, other.Drop...)
		hidden = slices.Concat(hidden, other.Drop, other.Hash)
		addresses = append(addresses, other.IP)
	}
	for _, path := range uncovered(c.Drop, dropped) {
		rules = append(rules, "drop "+path.String())
	}
	for _, path := range uncovered(c.Hash, hidden) {
		rules = append(rules, "hash "+path.String())
	}
	if (c.IP == MaskIP || c.IP == DropIP) && !slices.Contains(addresses, c.IP) && !slices.Contains(addresses, DropIP) {
		rules = append(rules, "ip "+c.IP)
	}
	return rules
}

// uncovered goes by examples, so that a path which gives way to a wider one is not among them.
func uncovered(paths, by []jsonpath.Path) []jsonpath.Path {
	isCovered := covers(by)
	return slices.DeleteFunc(slices.Clone(paths), func(path jsonpath.Path) bool {
		return isCovered(path.Example()) && isCovered(path.DeepExample())
	})
}
