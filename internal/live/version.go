package live

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hotpath/internal/live/patch"
)

// A version is one good state of a document, with everything that is sent of it made ahead of time.
// It never changes.
type version struct {
	id    string
	rank  rank // zero without a version_field
	since time.Time
	// readAt is when the read that first gave it began, in milliseconds since 1970.
	readAt string
	// replaces is the rank from which the document was last reset to a lower one, or "". It tells
	// clients that hold that rank to step back too.
	replaces string

	resource
	snapshot *message
	// patch is the event that leads here from the version with the id base. It is nil unless it is
	// smaller than the snapshot.
	patch *message
	base  string
}

// lenient lets through what JSON.parse does: repeated keys, and half a surrogate pair as an escape.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// normalize returns the document in raw without a byte order mark or white space. So it fits on an
// event's one line, and has the same hash however it was saved. Strings and numbers stay as written.
func normalize(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) {
		return nil, fmt.Errorf("%w: it is not UTF-8", ErrNotJSON)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errEmpty
	}
	value := jsontext.Value(text)
	err = value.Compact(lenient...)
	if err != nil {
		return nil, fmt.Errorf("%w: %.300s", ErrNotJSON, err.Error())
	}
	return value, nil
}

// idLength is that of a content hash in hexadecimal.
const idLength = 24

func hash(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:idLength/2])
}

// newVersion prepares a normalized body of the named document. It follows previous, if that is not nil.
func newVersion(name string, body []byte, r rank, readAt string, previous *version) *version {
	v := &version{id: hash(body), rank: r, since: time.Now(), readAt: readAt}
	if previous != nil {
		v.replaces = previous.replaces
		if r.before(previous.rank) {
			v.replaces = previous.rank.text
		}
	}
	v.snapshot = v.newMessage(name, "snapshot", "document", body)
	v.resource = newResource(v.snapshot.data, v.id, "application/json")
	if previous == nil {
		return v
	}
	operations := patch.Diff(previous.body, v.body)
	if operations != nil && len(operations) < len(v.body) {
		v.patch, v.base = v.newMessage(name, "patch", "patch", operations), previous.id
	}
	return v
}

// changedAt is when the node first saw the version, unless the document itself gives an earlier time.
// That one holds across restarts.
func (v *version) changedAt() time.Time {
	if stated := v.rank.time; !stated.IsZero() && stated.Before(v.since) {
		return stated
	}
	return v.since
}

// A message is a snapshot or a patch, as an event. A viewer that is being sent one keeps it in memory,
// but not the rest of its version.
type message struct {
	// text is the event in a stream of one document.
	text []byte
	// In a stream of several it is head, data and messageTail. data is a part of text.
	head, data []byte
	// retired is nil until its version has been replaced.
	retired atomic.Pointer[retirement]
}

const messageTail = "}\n\n"

// newMessage makes an event of the given kind. In a stream of several documents, data goes under key.
func (v *version) newMessage(name, kind, key string, data []byte) *message {
	// EventSource skips fields that it does not know.
	fields := fmt.Sprintf("event: %s\nid: %s\nread_at: %s\n", kind, v.id, v.readAt)
	if v.rank.text != "" {
		fields += "version: " + v.rank.text + "\n"
	}
	if v.replaces != "" {
		fields += "replaces: " + v.replaces + "\n"
	}
	text := slices.Concat([]byte(fields+"data: "), data, []byte("\n\n"))
	end := len(text) - len("\n\n")
	return &message{
		text: text,
		head: fmt.Appendf(nil, `%sdata: {"name":"%s","%s":`, fields, name, key),
		data: text[end-len(data) : end : end],
	}
}
