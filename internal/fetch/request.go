package fetch

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

// MaxKeys is the most keys in a batch, repeats included.
const MaxKeys = 10_000

// maxRequestSize fits MaxKeys keys of the greatest length in any script, even as \u escapes.
const maxRequestSize = 32 * config.MiB

// A Request is the body of POST /v1/fetch/{store}.
type Request struct {
	Keys Keys `json:"keys"`
	// TimeoutMS is a float so that a caller may compute it.
	TimeoutMS *float64 `json:"timeout_ms,omitzero"`
	NoCache   bool     `json:"no_cache,omitzero"`
}

// Keys is a list of keys that is decoded only as far as the limit.
type Keys []string

var (
	errNoKeys      = invalid(`"keys" is required`)
	errTooManyKeys = route.Errorf(http.StatusRequestEntityTooLarge, "too_many_keys", "a batch may have at most %d keys; split it", MaxKeys)
)

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (k *Keys) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '[' {
		return invalid(`"keys" must be an array of strings`)
	}
	for *k = (Keys{}); ; *k = append(*k, token.String()) {
		token, err = d.ReadToken()
		switch {
		case err != nil || token.Kind() == ']':
			return err
		case token.Kind() != '"':
			return invalid("keys[%d] must be a string", len(*k))
		case len(*k) == MaxKeys:
			return errTooManyKeys
		}
	}
}

// A purpose is who a batch is for. Zero is a caller.
type purpose uint8

const (
	// forDownload takes only a small object.
	forDownload purpose = iota + 1
	// forCache has nobody waiting, and shows in no count of batches or results.
	forCache
)

// A query is a valid Request.
type query struct {
	purpose purpose
	keys    []string
	arrival time.Time
	timeout time.Duration
	noCache bool
}

func invalid(format string, args ...any) *route.Error {
	return route.Errorf(http.StatusBadRequest, "invalid_request", format, args...)
}

func (s *Store) newQuery(r Request, arrival time.Time) (*query, *route.Error) {
	q := &query{keys: r.Keys, arrival: arrival, timeout: s.config.Timeout, noCache: r.NoCache}
	if r.Keys == nil {
		return nil, errNoKeys
	}
	if len(r.Keys) > MaxKeys {
		return nil, errTooManyKeys
	}
	if ms := r.TimeoutMS; ms != nil {
		if most := s.config.MaxTimeout.Milliseconds(); *ms < 1 || *ms > float64(most) {
			return nil, invalid(`"timeout_ms" is %v, but must be from 1 to %d, the store's max_timeout`, *ms, most)
		}
		q.timeout = time.Duration(*ms * float64(time.Millisecond))
	}
	return q, nil
}

// decodeBody shows example to a caller whose JSON does not fit request.
func decodeBody(body io.Reader, request any, example string) (refusal *route.Error) {
	const byteOrderMark = "\ufeff"
	in := bufio.NewReaderSize(body, len(byteOrderMark)) // Larger reads pass it by.
	head, err := in.Peek(len(byteOrderMark))
	if string(head) == byteOrderMark {
		_, err = in.Discard(len(head))
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = json.UnmarshalRead(in, request, json.RejectUnknownMembers(true))
	}
	semantic, _ := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil, errors.As(err, &refusal):
	case errors.Is(err, os.ErrDeadlineExceeded):
		refusal = route.Errorf(http.StatusRequestTimeout, "body_timeout", "the request's body did not arrive in time")
	case semantic != nil:
		refusal = invalid("the body must look like %s, but differs at %.100q", example, "/"+semantic.JSONPointer.LastToken())
	default:
		refusal = invalid("the body is not valid JSON: %.200v", err)
	}
	return refusal
}

// What a request takes from its store's memory, apart from objects.
const (
	costPerRequest = bufferSize
	costPerKey     = 512
	costPerByte    = 2
)

// A reservation is what one request has taken from its store's memory.
type reservation struct {
	store *Store
	total int64
}

func (r *reservation) charge(n int64) *route.Error {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.total+n > s.memory.limit-s.memory.headroom {
		return route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the batch is too large for the store's max_memory of %v; split it", s.config.MaxMemory)
	}
	if !s.memory.take(n, false) {
		s.noteRefusal()
		return s.memoryRefusal()
	}
	r.total += n
	return nil
}

func (r *reservation) close() {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.store.memory.give(r.total)
}

// A chargedBody charges for a request's body as it arrives, and not for what its header announces.
type chargedBody struct {
	body        io.Reader
	reservation *reservation
	size        config.Size
}

func (c *chargedBody) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	c.size += config.Size(n)
	if c.size > maxRequestSize {
		return 0, route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the request's body is over the limit of %v", maxRequestSize)
	}
	if refusal := c.reservation.charge(costPerByte * int64(n)); refusal != nil {
		return 0, refusal
	}
	return n, err
}
