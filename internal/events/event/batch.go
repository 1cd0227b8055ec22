package event

import (
	"regexp"
)

// batch scans a batch's array, and has item scan each event. It forgives commas that are stray, or
// missing between two objects: the mobile SDKs join their batch files as text, and get these wrong
// in a few percent of uploads.
func (s *scanner) batch(i int, item func(int) int) int {
	i++
	for {
		i = s.space(i)
		switch s.at(i) {
		case ',':
			i++
			continue
		case ']':
			return i + 1
		}
		wasObject := s.at(i) == '{'
		i = item(i)
		if i < 0 {
			return i
		}
		i = s.space(i)
		next := s.at(i)
		isJoined := wasObject && next == '{'
		if next != ',' && next != ']' && !isJoined {
			return ^i
		}
	}
}

// Each has a literal start, which keeps the search through a large body quick.
var keyMembers = []*regexp.Regexp{
	regexp.MustCompile(`"writeKey"\s*:\s*("(?:[^"\\]|\\.)+")`),
	regexp.MustCompile(`"appId"\s*:\s*("(?:[^"\\]|\\.)+")`),
}

// FindWriteKey searches text that does not parse for a write key that is known, and returns it or "".
func FindWriteKey(text []byte, known func(key string) bool) string {
	for _, member := range keyMembers {
		// Each event may have a key, and so may the envelope.
		for _, match := range member.FindAllSubmatch(text, MaxEvents+1) {
			key := string(value(match[1]).text())
			if known(key) {
				return key
			}
		}
	}
	return ""
}
