package budget

import (
	"errors"
	"io"
)

// Why a read into borrowed memory has stopped.
var (
	ErrExhausted = errors.New("the budget has no room for the body")
	ErrEvicted   = errors.New("the body came too slowly while others needed its memory")
	ErrOverLimit = errors.New("the body is over its limit")
)

// Receive reads a request's body, and returns what has come even with an error. A length of -1
// means that none was announced, and then the body must end by limit. A body that is a
// route.Interrupter is evicted if it stalls while memory is short.
func (l *Loan) Receive(body io.Reader, length, limit int) (buf *Buffer, err error) {
	body = l.startUpload(body, length)
	if length < 0 {
		buf, err = l.ReadAtMost(nil, body, limit)
	} else {
		buf, err = l.ReadUpTo(nil, body, length)
	}
	if evicted := l.endUpload(); evicted {
		return buf, ErrEvicted
	}
	if errors.Is(err, io.EOF) {
		return buf, nil
	}
	return buf, err
}

// ReadUpTo adds to buf, which may be nil, until it has size bytes or r fails, if only with io.EOF.
// It returns the buffer either way. That grows with what has come and not with what was announced,
// so a client that sends nothing holds next to nothing.
func (l *Loan) ReadUpTo(buf *Buffer, r io.Reader, size int) (*Buffer, error) {
	if buf == nil {
		buf = l.Borrow(min(size, 4<<10))
	}
	for buf != nil && len(buf.Bytes) < size {
		b := buf.Bytes
		if len(b) == cap(b) {
			buf = l.enlarge(buf, min(size, 4*len(b)))
			continue
		}
		n, err := r.Read(b[len(b):cap(b)])
		buf.Bytes = b[:len(b)+n]
		if err != nil {
			return buf, err
		}
	}
	if buf == nil {
		return nil, ErrExhausted
	}
	return buf, nil
}

// ReadAtMost is ReadUpTo for a reader that must end by limit, which is a power of two. Its error is
// ErrOverLimit if r goes on.
func (l *Loan) ReadAtMost(buf *Buffer, r io.Reader, limit int) (*Buffer, error) {
	buf, err := l.ReadUpTo(buf, r, limit)
	if err != nil {
		return buf, err
	}
	_, err = io.ReadFull(r, make([]byte, 1))
	if err == nil {
		return buf, ErrOverLimit
	}
	return buf, err
}

// enlarge gives buf back, and returns its bytes in a buffer of that size, or nil.
func (l *Loan) enlarge(buf *Buffer, size int) *Buffer {
	defer l.GiveBack(buf)
	larger := l.Borrow(size)
	if larger != nil {
		larger.Bytes = append(larger.Bytes, buf.Bytes...)
	}
	return larger
}
