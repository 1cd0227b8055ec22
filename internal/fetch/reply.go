package fetch

import (
	"encoding/base64"
	"io"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// A reply is never whole in memory: it goes out whenever flushSize bytes have gathered. A body is
	// added in pieces that still fit the buffer if escaping makes them six times as long.
	flushSize  = 64 << 10
	pieceSize  = 3 << 11 // a multiple of three, so that base64 needs no padding between pieces
	bufferSize = flushSize + 7*pieceSize

	maxPreparedSize = flushSize
)

var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, bufferSize)) }}

// An encoder writes a batch's results. After an error it writes nothing more.
type encoder struct {
	w        io.Writer
	buffer   []byte
	err      error
	complete bool
}

// writeJSON waits for the batch and writes its results in the order of the request.
func (b *batch) writeJSON(w io.Writer) error {
	<-b.done
	return encode(w, func(e *encoder) {
		e.text(`{"results":[`)
		for i, want := range b.order {
			if i > 0 {
				e.text(",")
			}
			e.result(want, -1)
		}
		e.text(`],"complete":` + strconv.FormatBool(e.complete) + "}\n")
	})
}

// writeLines writes each result as it is settled. It calls flush before it waits for more.
func (b *batch) writeLines(w io.Writer, flush func() error) error {
	return encode(w, func(e *encoder) {
		for e.err == nil {
			if len(b.settled) == 0 {
				select {
				case <-b.done:
				default:
					e.flush()
					if e.err == nil {
						e.err = flush()
					}
				}
			}
			want, ok := <-b.settled
			if !ok {
				e.text(`{"done":true,"count":` + strconv.Itoa(len(b.order)) + `,"complete":` + strconv.FormatBool(e.complete) + "}\n")
				return
			}
			for _, index := range want.indexes {
				e.result(want, index)
				e.text("\n")
			}
		}
	})
}

func encode(w io.Writer, write func(*encoder)) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	e := encoder{w: w, buffer: *buffer, complete: true}
	write(&e)
	e.flush()
	return e.err
}

// result leaves out a negative index.
func (e *encoder) result(w *want, index int) {
	e.complete = e.complete && (w.status == StatusOK || w.status == StatusMissing)
	e.text(`{"key":`)
	e.buffer, _ = jsontext.AppendQuote(e.buffer, w.key)
	if index >= 0 {
		e.buffer = strconv.AppendInt(append(e.buffer, `,"index":`...), int64(index), 10)
	}
	e.buffer = appendMember(e.buffer, "status", string(w.status))
	if w.object != nil {
		e.body(w.object)
		e.buffer = append(e.buffer, w.object.fields...)
	}
	if w.object != nil || w.cached {
		e.buffer = strconv.AppendBool(append(e.buffer, `,"cached":`...), w.cached)
	}
	if w.stale {
		e.text(`,"stale":true`)
	}
	if w.cause != nil {
		e.buffer = appendMember(e.buffer, "error", w.cause.Error())
	}
	e.text("}")
}

func (e *encoder) body(o *object) {
	if o.form == needsBase64 {
		e.text(`,"body_base64":"`)
	} else {
		e.text(`,"body":"`)
	}
	for rest := o.body; len(rest) > 0 && e.err == nil; e.spill() {
		n := min(len(rest), pieceSize)
		switch o.form {
		case ready:
			e.buffer = append(e.buffer, rest[:n]...)
		case needsBase64:
			e.buffer = base64.StdEncoding.AppendEncode(e.buffer, rest[:n])
		case needsEscaping:
			for n < len(rest) && !utf8.RuneStart(rest[n]) {
				n--
			}
			e.buffer = appendEscaped(e.buffer, rest[:n])
		}
		rest = rest[n:]
	}
	e.text(`"`)
}

func (e *encoder) text(s string) {
	e.buffer = append(e.buffer, s...)
	e.spill()
}

func (e *encoder) spill() {
	if len(e.buffer) >= flushSize {
		e.flush()
	}
}

func (e *encoder) flush() {
	if e.err == nil && len(e.buffer) > 0 {
		_, e.err = e.w.Write(e.buffer)
	}
	e.buffer = e.buffer[:0]
}
