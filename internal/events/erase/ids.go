package erase

import (
	"errors"
	"math/rand/v2"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"

	"hotpath/internal/events/event"
)

// IDs name those whose events are meant.
type IDs struct{ Users, Anonymous []string }

// An IDSet is quicker than the list of erased ids, and holds only those of one run. It is an array of
// ids in JSON. One that was read from JSON keeps only their hashes, so it cannot be written again.
type IDSet struct {
	ids    []string
	hashes map[xxh3.Uint128]struct{}
}

// setSeed keeps senders from making an id with the hash of another.
var setSeed = rand.Uint64()

func newIDSet(ids []string) IDSet {
	s := IDSet{ids, make(map[xxh3.Uint128]struct{}, len(ids))}
	for _, id := range ids {
		s.hashes[xxh3.HashString128Seed(id, setSeed)] = struct{}{}
	}
	return s
}

func (s IDSet) isEmpty() bool { return len(s.hashes) == 0 }

func (s IDSet) has(id []byte) bool {
	if len(id) == 0 || s.isEmpty() {
		return false
	}
	_, found := s.hashes[xxh3.Hash128Seed(id, setSeed)]
	return found
}

// links reports whether an event is one that [people.Source] is to visit for these ids.
func (s IDSet) links(ids event.IDs) bool {
	return len(ids.User) > 0 && (s.has(ids.User) || s.has(ids.Anonymous) || s.has(ids.Previous))
}

// MarshalJSONTo implements json.MarshalerTo.
func (s IDSet) MarshalJSONTo(out *jsontext.Encoder) error { return json.MarshalEncode(out, s.ids) }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *IDSet) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	start, err := in.ReadToken()
	if err != nil {
		return err
	}
	if start.Kind() != '[' {
		return errors.New("it must be an array of ids")
	}
	*s = newIDSet(nil)
	var id string
	for in.PeekKind() != ']' {
		if err := json.UnmarshalDecode(in, &id); err != nil {
			return err
		}
		s.hashes[xxh3.HashString128Seed(id, setSeed)] = struct{}{}
	}
	_, err = in.ReadToken()
	return err
}
