package h2

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"hotpath/internal/platform/route"
)

// A Head is the status and headers of a reply, or with no status its trailers.
type Head struct {
	Status int
	Fields []route.Field
	// Date, if set, is one more header.
	Date string
}

// writeHead queues a header block. Blocks must reach the client in the order of their encoding, so
// they go straight to out.
func (c *Conn) writeHead(id uint32, head Head, endsStream bool) {
	block := c.encoder.encode(head)
	n := min(len(block), maxFrameSize)
	_ = c.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block[:n], EndStream: endsStream, EndHeaders: n == len(block)})
	for n < len(block) {
		block = block[n:]
		n = min(len(block), maxFrameSize)
		_ = c.framer.WriteContinuation(id, n == len(block), block[:n])
	}
	c.earn()
}

// An encoder compresses a connection's heads.
//
// A client that polls or sends events gets the same head each time, but for its date. Once all of
// such a head is in the compression table, encoding it changes nothing and gives the same bytes, so
// those are used again.
type encoder struct {
	hpack *hpack.Encoder
	block bytes.Buffer
	// repeatable is the head in block, if encoding it left the table as it was. Otherwise its
	// Status is 0. The date starts at dateAt.
	repeatable Head
	dateAt     int
}

func (e *encoder) setTableSize(size uint32) {
	e.hpack.SetMaxDynamicTableSize(size)
	e.repeatable.Status = 0
}

// encode returns a block that is valid until the next call.
func (e *encoder) encode(head Head) []byte {
	last := &e.repeatable
	repeats := head.Status != 0 && head.Status == last.Status && slices.Equal(head.Fields, last.Fields)
	if !repeats {
		e.encodeFields(head)
	}
	if !repeats || head.Date != last.Date {
		last.Date = head.Date
		e.block.Truncate(e.dateAt)
		if head.Date != "" {
			e.write("date", head.Date)
		}
	}
	return e.block.Bytes()
}

func (e *encoder) encodeFields(head Head) {
	e.block.Reset()
	count := 0
	if head.Status != 0 {
		e.write(":status", strconv.Itoa(head.Status))
		count++
	}
	for _, f := range head.Fields {
		name := strings.ToLower(f.Name)
		// A field that would make the client refuse the reply is left out.
		if httpguts.ValidHeaderFieldName(f.Name) && !isForHTTP1(name, f.Value) {
			e.write(name, safeValue(f.Value))
			count++
		}
	}
	e.dateAt = e.block.Len()
	e.repeatable.Status = 0
	if e.block.Len() == count { // Only a reference to the table takes a single byte.
		e.repeatable.Status = head.Status
		e.repeatable.Fields = append(e.repeatable.Fields[:0], head.Fields...)
	}
}

// write keeps dates out of the table, which would fill with them on a connection that lasts.
func (e *encoder) write(name, value string) {
	_ = e.hpack.WriteField(hpack.HeaderField{Name: name, Value: value, Sensitive: name == "date"})
}

// safeValue puts spaces for control characters, so that no proxy can take a value for two headers.
func safeValue(value string) string {
	if httpguts.ValidHeaderFieldValue(value) {
		return value
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, value)
}
