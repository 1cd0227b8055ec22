package erased

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"slices"
)

// Known is the ids that are saved with a user. Once the user's events are gone, nothing else leads to them.
type Known struct {
	// Devices are anonymousIds, and Earlier userIds.
	Devices, Earlier []string
	// Either has what version 1 saved, which may be of both kinds.
	Either []string
}

// KnownOf returns what was saved with a user, in order.
func (l *List) KnownOf(user string) Known {
	entries := l.lookUp(User, user)
	open := func(kind noteKind) (ids []string) {
		for _, f := range entries {
			ids = append(ids, f.key.open(user, f.values(kind))...)
		}
		slices.Sort(ids)
		return slices.Compact(ids)
	}
	return Known{Devices: open(deviceNote), Earlier: open(earlierNote), Either: open(eitherNote)}
}

const nonceSize = 12

// seal encrypts ids so that only someone who has the user's can read them. The nonce comes from the
// two, so sealing again gives the same bytes, and a merge keeps one copy.
func (k *key) seal(user string, known Known) (notes []note) {
	if len(known.Devices)+len(known.Earlier) == 0 {
		return nil
	}
	sealer := k.cipherFor(user)
	for kind, ids := range [...][]string{deviceNote: known.Devices, earlierNote: known.Earlier} {
		for _, id := range ids {
			nonce := k.mac("nonce", user, id)[:nonceSize]
			notes = append(notes, sealer.Seal(newNote(noteKind(kind), nonce), nonce, []byte(id), nil))
		}
	}
	return sortedNotes(notes)
}

func (k *key) open(user string, sealed [][]byte) (ids []string) {
	if len(sealed) == 0 {
		return nil
	}
	opener := k.cipherFor(user)
	for _, value := range sealed {
		if len(value) < nonceSize {
			continue
		}
		if id, err := opener.Open(nil, value[:nonceSize], value[nonceSize:], nil); err == nil {
			ids = append(ids, string(id))
		}
	}
	return ids
}

func (k *key) cipherFor(user string) cipher.AEAD {
	block, _ := aes.NewCipher(k.mac("cipher", user)) // The key has a valid size.
	sealer, _ := cipher.NewGCM(block)
	return sealer
}

func (k *key) mac(parts ...string) []byte {
	mac := hmac.New(sha256.New, k[:])
	for _, part := range parts {
		mac.Write(append([]byte(part), 0))
	}
	return mac.Sum(nil)
}
