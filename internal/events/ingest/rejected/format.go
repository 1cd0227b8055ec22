package rejected

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/platform/route"
)

// A longer body is kept as base64, since escapes could make its text six times the size.
const maxTextBody = 1 << 20

// A Rejection is an invalid event, or a body that did not parse.
type Rejection struct {
	ReceivedAt time.Time
	SourceName string
	Reason     string
	// Type is the route's, which an event without one would have been given.
	Type string
	// Envelope has what the event's batch would have passed on: context, integrations and sentAt.
	Envelope []byte
	Body     []byte
	// WithheldBytes is the size of a body that could not be kept safely.
	WithheldBytes int
}

// A Record is a Rejection as JSON, in the files and the admin API. In a file, a body that is long or
// is not UTF-8 follows as body_base64.
type Record struct {
	Version    int            `json:"version"`
	ReceivedAt time.Time      `json:"receivedAt"`
	SourceName string         `json:"sourceName"`
	Reason     string         `json:"reason"`
	Type       string         `json:"type,omitzero"`
	Envelope   jsontext.Value `json:"envelope,omitzero"`
	// BrokenEnvelope stands in for an Envelope that is not valid JSON.
	BrokenEnvelope []byte `json:"envelope_base64,omitzero"`
	Body           string `json:"body,omitzero"`
	WithheldBytes  int    `json:"withheld_bytes,omitzero"`
}

// record leaves out the body and the envelope.
func (r *Rejection) record() Record {
	return Record{Version: 1, ReceivedAt: r.ReceivedAt, SourceName: r.SourceName, Reason: r.Reason, Type: r.Type, WithheldBytes: r.WithheldBytes}
}

// A line is a Rejection that is ready to be written.
type line struct {
	text []byte
	// binary is encoded as it is written, so that it takes no memory beyond the request's own.
	binary []byte
}

const binaryEnd = "\"}\n"

func (r *Rejection) line() line {
	record := r.record()
	if jsontext.Value(r.Envelope).IsValid() {
		record.Envelope = r.Envelope
	} else if len(r.Envelope) > 0 {
		record.BrokenEnvelope = r.Envelope
	}
	if len(r.Body) <= maxTextBody && utf8.Valid(r.Body) {
		record.Body = string(r.Body)
		return line{text: append(route.Marshal(record), '\n')}
	}
	return line{text: append(bytes.TrimSuffix(route.Marshal(record), []byte("}")), `,"body_base64":"`...), binary: r.Body}
}

// writeTo takes a function that returns where to write a line of that length. Errors stay in the writer.
func (l line) writeTo(reserve func(length int) io.Writer) {
	if l.binary == nil {
		_, _ = reserve(len(l.text)).Write(l.text)
		return
	}
	w := reserve(len(l.text) + base64.StdEncoding.EncodedLen(len(l.binary)) + len(binaryEnd))
	_, _ = w.Write(l.text)
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	_, _ = encoder.Write(l.binary)
	_ = encoder.Close()
	_, _ = io.WriteString(w, binaryEnd)
}

var errNoRecord = errors.New("it is not the record of a rejected event")

// Parse reads a line of a file, in which someone may have mended the body or the envelope into JSON.
// With an error it returns as much as it could read.
func Parse(text []byte) (Rejection, error) {
	record := gjson.ParseBytes(text)
	if !gjson.ValidBytes(text) || !record.Get("reason").Exists() {
		return Rejection{}, errNoRecord
	}
	r := Rejection{
		SourceName: record.Get("sourceName").Str, Reason: record.Get("reason").Str, Type: record.Get("type").Str,
		WithheldBytes: int(record.Get("withheld_bytes").Int()),
	}
	var timeErr, bodyErr, envelopeErr error
	r.Body, bodyErr = part(record, "body")
	r.Envelope, envelopeErr = part(record, "envelope")
	r.ReceivedAt, timeErr = time.Parse(time.RFC3339, record.Get("receivedAt").Str)
	if timeErr != nil {
		return r, errors.New("its receivedAt is not like 2026-03-01T09:00:00Z")
	}
	return r, cmp.Or(bodyErr, envelopeErr)
}

// part returns a member that is text, JSON or base64. Of broken base64 it returns the text itself.
func part(record gjson.Result, key string) ([]byte, error) {
	if value := record.Get(key); value.Exists() {
		return []byte(value.String()), nil
	}
	encoded := record.Get(key + "_base64").Str
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return []byte(encoded), fmt.Errorf("its %s_base64 is not base64", key)
	}
	return decoded, nil
}
