package jsongz

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/flate"
)

// An Inflater turns parts back into text. Its zero value is ready.
type Inflater struct {
	source bytes.Reader
	reader io.ReadCloser
}

// Inflate fills text, which must have the part's Size, from its Deflated bytes.
func (z *Inflater) Inflate(text, deflated []byte) error {
	z.source.Reset(deflated)
	if z.reader == nil {
		z.reader = flate.NewReader(&z.source)
	} else if err := z.reader.(flate.Resetter).Reset(&z.source, nil); err != nil {
		return err
	}
	_, err := io.ReadFull(z.reader, text)
	return err
}
