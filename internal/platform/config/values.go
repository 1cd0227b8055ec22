package config

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Size is a number of bytes, written as 4096, 500KB or 2GiB.
type Size int64

// Units of Size.
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q must be a size, such as 500KB or 2GiB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string {
	return strings.Replace(humanize.IBytes(uint64(max(s, 0))), ".0 ", " ", 1)
}

const redacted = "[redacted]"

// A Secret is a password, key or token. It prints as a placeholder; convert it to string to use it.
type Secret string

// Secrets are written as one secret, or as a list while one replaces another.
type Secrets []Secret

func (Secret) String() string { return redacted }

// GoString keeps the secret out of %#v.
func (Secret) GoString() string { return redacted }

// MarshalText keeps the secret out of JSON and logs.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// Matches compares in constant time. An empty Secret matches nothing.
func (s Secret) Matches(given string) bool {
	a, b := sha256.Sum256([]byte(s)), sha256.Sum256([]byte(given))
	return s != "" && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// MatchesAny reports whether given is one of the secrets.
func MatchesAny(secrets []Secret, given string) bool {
	return slices.ContainsFunc(secrets, func(s Secret) bool { return s.Matches(given) })
}
