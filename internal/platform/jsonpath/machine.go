package jsonpath

import "unicode/utf8"

// A State is a place in a document, as far as a set of paths cares. Following states costs one look
// at each key, however many paths there are. A nil State has nothing selected in or below it.
type State struct {
	// Selected has the indexes of the paths that select the value here.
	Selected []int

	// spelled is by the key itself, and named by what nameOf makes of it.
	spelled, named map[string]*State
	nameOf         func(key string) string
	indexes        map[int]*State
	other          *State
	sieve          sieve
}

// Key returns the state of an object's member.
func (s *State) Key(key []byte) *State {
	if !s.sieve.mayHaveEnds(key) {
		return s.other
	}
	return s.lookUp(key)
}

func (s *State) lookUp(key []byte) *State {
	if !s.sieve.mayHaveLetters(key) {
		return s.other
	}
	if next, ok := s.spelled[string(key)]; ok {
		return next
	}
	if len(s.named) == 0 {
		return s.other
	}
	next, ok := s.named[string(key)] // A name is its own name.
	if !ok {
		next, ok = s.named[s.nameOf(string(key))]
	}
	if !ok {
		return s.other
	}
	return next
}

// Index returns the state of an array's element.
func (s *State) Index(i int) *State {
	if next, ok := s.indexes[i]; ok {
		return next
	}
	return s.other
}

// A sieve rules out nearly all the keys that a state does not know, which spares them a map and a name.
// It goes by what all spellings of a name share: the letters and digits of ASCII, in any case.
type sieve struct {
	// ends has, for the rank of a first byte, a bit for the rank of each last byte.
	ends [ranks]uint64
	// sums has a bit for the sum of each key's ranks, modulo 64.
	sums uint64
}

const ranks = 1 + 26 + 10

// rankOf numbers the letters and digits from 1. Every other byte has 0.
var rankOf = func() (table [256]uint8) {
	for i, c := range []byte("abcdefghijklmnopqrstuvwxyz0123456789") {
		table[c] = uint8(i + 1)
		if c >= 'a' {
			table[c-'a'+'A'] = table[c]
		}
	}
	return table
}()

func (s *sieve) add(key string) {
	sum, _ := sumOfRanks([]byte(key))
	s.sums |= 1 << (sum % 64)
	// A key that begins or ends with anything else tells nothing of how its name does.
	s.ends[0] = ^uint64(0)
	for first := range s.ends {
		s.ends[first] |= 1
	}
	if key != "" {
		s.ends[rankOf[key[0]]] |= 1 << rankOf[key[len(key)-1]]
	}
}

func (s *sieve) mayHaveEnds(key []byte) bool {
	return len(key) == 0 || s.ends[rankOf[key[0]]]>>rankOf[key[len(key)-1]]&1 != 0
}

func (s *sieve) mayHaveLetters(key []byte) bool {
	sum, isASCII := sumOfRanks(key)
	return !isASCII || s.sums>>(sum%64)&1 != 0
}

func sumOfRanks(key []byte) (sum uint, isASCII bool) {
	var all byte
	for _, c := range key {
		sum += uint(rankOf[c])
		all |= c
	}
	return sum, all < utf8.RuneSelf
}
