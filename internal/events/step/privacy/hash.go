package privacy

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	stdhash "hash"
	"slices"
	"sync"

	"hotpath/internal/events/people"
	"hotpath/internal/platform/config"
)

// hashLength is that of a hash as text.
const hashLength = 2 * sha256.Size

// A hashKey makes hex HMAC-SHA256s. It keeps its HMACs, since making one costs more than using it.
type hashKey struct {
	macs         sync.Pool
	placeholders people.Placeholders
}

type mac struct {
	stdhash.Hash
	sum [sha256.Size]byte
}

func newHashKey(c *Config) *hashKey {
	secret := []byte(c.HashKey)
	return &hashKey{sync.Pool{New: func() any { return &mac{Hash: hmac.New(sha256.New, secret)} }}, c.Placeholders}
}

// append reads all of text before it writes, so the two may share memory.
func (k *hashKey) append(dst, text []byte) []byte {
	m := k.macs.Get().(*mac)
	defer k.macs.Put(m)
	m.Reset()
	m.Write(text)
	return hex.AppendEncode(dst, m.Sum(m.sum[:0]))
}

// LooksHashed reports whether text may be what a rule has made of a value. No rule writes upper case.
func LooksHashed(text []byte) bool {
	return len(text) == hashLength && len(bytes.Trim(text, "0123456789abcdef")) == 0
}

// An IDHasher knows every way in which the settings hash an event's ids.
type IDHasher struct{ beforeSpool, atSinks []*hashKey }

// NewIDHasher takes the groups of ingest and its sources, and those of the sinks. It counts every
// key, even one whose rules do not select an id now, since they may have done so earlier.
func NewIDHasher(beforeSpool, atSinks []*Config) *IDHasher {
	keysOf := func(groups []*Config) (keys []*hashKey) {
		var seen []config.Secret
		for _, c := range groups {
			if c.HashKey != "" && !slices.Contains(seen, c.HashKey) {
				seen = append(seen, c.HashKey)
				keys = append(keys, newHashKey(c))
			}
		}
		return keys
	}
	return &IDHasher{keysOf(beforeSpool), keysOf(atSinks)}
}

// Forms returns an id, and all that the rules may have turned it into.
func (h *IDHasher) Forms(id string) []string {
	forms := []string{id}
	for _, keys := range [][]*hashKey{h.beforeSpool, h.atSinks} {
		for _, form := range forms { // as they were before this layer
			for _, key := range keys {
				forms = append(forms, string(key.append(nil, []byte(form))))
			}
		}
	}
	slices.Sort(forms[1:])
	return slices.Compact(forms)
}
