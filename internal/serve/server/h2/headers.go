package h2

import (
	"errors"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"hotpath/internal/platform/route"
)

// A headerBlock is a request's headers or trailers, while their frames arrive.
type headerBlock struct {
	streamID   uint32
	endsStream bool
	// encodedSize counts towards maxHeaderBlock, and listSize towards maxHeaderList.
	encodedSize, listSize int
	request               *Request
	seenPseudo            uint8 // a bit for each pseudo-header
	// malformed is the first reason to refuse the block. The rest is still decoded, for the sake
	// of the compression table.
	malformed error
}

func (c *Conn) handleHeaders(f *http2.HeadersFrame) error {
	if f.StreamID%2 == 0 {
		return protocolError("a client's streams have odd numbers")
	}
	c.block = headerBlock{streamID: f.StreamID, endsStream: f.StreamEnded(), request: newRequest()}
	if f.HasPriority() && f.Priority.StreamDep == f.StreamID {
		c.block.malformed = errors.New("the stream depends on itself")
	}
	if !f.HeadersEnded() {
		c.setDeadline(&c.headersBy, time.Now().Add(c.opts.HeaderTimeout))
	}
	return c.decode(f.HeaderBlockFragment(), f.HeadersEnded())
}

// decode takes a part of the header block, and acts on the block if that is its last.
func (c *Conn) decode(fragment []byte, last bool) error {
	c.block.encodedSize += len(fragment)
	if c.block.encodedSize > maxHeaderBlock {
		return &connError{http2.ErrCodeEnhanceYourCalm, "a header block is over 128 KiB"}
	}
	_, err := c.decoder.Write(fragment)
	if err == nil && last {
		err = c.decoder.Close()
	}
	if err != nil {
		return &connError{http2.ErrCodeCompression, err.Error()}
	}
	if !last || c.inBlock > 0 {
		c.inDecoder = max(c.inDecoder, c.block.encodedSize)
	}
	if !last {
		c.inBlock = c.block.cost()
		return nil
	}

	block := c.block
	c.block, c.headersBy, c.inBlock = headerBlock{}, time.Time{}, 0
	if c.neverOpened(block.streamID) {
		return c.open(&block)
	}
	if st := c.find(block.streamID); st != nil {
		return st.receiveTrailers(&block)
	}
	if c.wasReset(block.streamID) {
		return c.spend()
	}
	if block.streamID == c.lastID {
		return &connError{http2.ErrCodeStreamClosed, "HEADERS for a stream that is closed"}
	}
	return protocolError("HEADERS for a stream that is closed, or was passed over")
}

// add takes each field from the decoder.
func (b *headerBlock) add(f hpack.HeaderField) {
	b.listSize += int(f.Size())
	if b.listSize > maxHeaderList {
		b.listSize = maxHeaderList // A small block can name a large field often enough to overflow.
		b.request.TooLarge = true
		return
	}
	switch {
	case b.malformed != nil:
	case !httpguts.ValidHeaderFieldValue(f.Value):
		b.malformed = errors.New("a header's value has a control character")
	case f.IsPseudo():
		b.malformed = b.addPseudo(f)
	case !validName(f.Name):
		b.malformed = errors.New("a header's name is not a token in lower case")
	case isForHTTP1(f.Name, f.Value):
		b.malformed = errors.New("the header " + f.Name + " has no place in HTTP/2")
	default:
		b.request.Fields = append(b.request.Fields, route.Field{Name: f.Name, Value: f.Value})
	}
}

func (b *headerBlock) addPseudo(f hpack.HeaderField) error {
	var bit uint8
	switch r := b.request; f.Name {
	case ":method":
		r.Method, bit = f.Value, 1
	case ":scheme":
		r.Scheme, bit = f.Value, 2
	case ":authority":
		r.Host, bit = f.Value, 4
	case ":path":
		r.Target, bit = f.Value, 8
	}
	if bit == 0 || b.seenPseudo&bit != 0 || len(b.request.Fields) > 0 {
		return errors.New("a pseudo-header is unknown, repeated or late")
	}
	b.seenPseudo |= bit
	return nil
}

func validName(name string) bool {
	return httpguts.ValidHeaderFieldName(name) && strings.ToLower(name) == name
}

// isForHTTP1 reports a header that speaks of the connection. Passed on by a proxy, it could change
// where the next server thinks that a request ends.
func isForHTTP1(name, value string) bool {
	switch name {
	case "connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade":
		return true
	case "te":
		return value != "trailers" && value != ""
	}
	return false
}
