package h2

import (
	"bufio"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/route"
)

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 4<<10) }}

// A ResponseWriter is a stream as an http.ResponseWriter. It does all that http.ResponseController
// asks, but for Hijack, and in the way of net/http.
type ResponseWriter struct {
	stream *Stream
	isHead bool
	buffer *bufio.Writer // nil after Finish
	header http.Header

	// These are fixed by WriteHeader.
	status   int
	snapshot http.Header // nil once sent
	trailers []string
	length   int64 // -1 if the handler named none

	written  int64
	finished bool
}

// NewResponseWriter returns the writer for a stream's handler, which must call Finish or Reset.
func NewResponseWriter(st *Stream) *ResponseWriter {
	w := &ResponseWriter{stream: st, isHead: st.Request.Method == http.MethodHead, header: http.Header{}, length: -1}
	w.buffer = writeBuffers.Get().(*bufio.Writer)
	w.buffer.Reset((*unbufferedWriter)(w))
	return w
}

// Header implements http.ResponseWriter.
func (w *ResponseWriter) Header() http.Header { return w.header }

// WriteHeader implements http.ResponseWriter. A 1xx is sent at once, and may be followed by more.
func (w *ResponseWriter) WriteHeader(status int) {
	if w.status != 0 {
		return
	}
	if status < 100 || status > 999 {
		panic(fmt.Sprintf("invalid WriteHeader code %v", status))
	}
	header := w.header.Clone()
	if status < http.StatusOK {
		header.Del("Content-Length")
		_ = w.stream.Write(&Head{Status: status, Fields: fieldsOf(header)}, nil, false) // The next write fails too.
		return
	}
	w.status, w.snapshot, w.trailers = status, header, declaredTrailers(header)
	length, err := strconv.ParseUint(header.Get("Content-Length"), 10, 63)
	if err == nil {
		w.length = int64(length)
	} else if header.Get("Content-Length") != "" {
		header.Del("Content-Length")
	}
}

func (w *ResponseWriter) Write(p []byte) (int, error) {
	if w.finished {
		return 0, errReplied
	}
	w.WriteHeader(http.StatusOK)
	if !w.allowsBody() {
		return 0, http.ErrBodyNotAllowed
	}
	w.written += int64(len(p))
	if w.length >= 0 && w.written > w.length {
		return 0, http.ErrContentLength
	}
	return w.buffer.Write(p)
}

func (w *ResponseWriter) allowsBody() bool {
	return w.status != http.StatusNoContent && w.status != http.StatusNotModified
}

// Flush implements http.Flusher.
func (w *ResponseWriter) Flush() { _ = w.FlushError() }

// FlushError is Flush for http.ResponseController.
func (w *ResponseWriter) FlushError() error {
	if w.finished {
		return errReplied
	}
	return w.flush()
}

func (w *ResponseWriter) flush() error {
	w.WriteHeader(http.StatusOK)
	if w.buffer.Buffered() > 0 {
		return w.buffer.Flush()
	}
	return w.send(nil)
}

// SetReadDeadline is for http.ResponseController.
func (w *ResponseWriter) SetReadDeadline(at time.Time) error {
	w.stream.SetReadDeadline(at)
	return nil
}

// SetWriteDeadline is for http.ResponseController.
func (w *ResponseWriter) SetWriteDeadline(at time.Time) error {
	w.stream.SetWriteDeadline(at)
	return nil
}

// EnableFullDuplex is for http.ResponseController. HTTP/2 always is.
func (w *ResponseWriter) EnableFullDuplex() error { return nil }

// Finish ends the reply, once the handler has returned. If the handler left no write deadline, the
// client has the time of patience for what remains.
func (w *ResponseWriter) Finish(patience time.Duration) {
	w.finished = true
	w.stream.limitWrite(patience)
	if w.flush() != nil {
		w.stream.Reset()
	}
	w.buffer.Reset(nil)
	writeBuffers.Put(w.buffer)
	w.buffer = nil
}

// An unbufferedWriter is where a ResponseWriter's buffer empties.
type unbufferedWriter ResponseWriter

func (w *unbufferedWriter) Write(p []byte) (int, error) {
	if err := (*ResponseWriter)(w).send(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// send writes data, after the head if that is still due. After Finish it also ends the reply.
func (w *ResponseWriter) send(data []byte) error {
	head := w.takeHead(data)
	if w.isHead {
		if head == nil {
			return nil
		}
		return w.stream.Write(head, nil, true)
	}
	if !w.finished {
		return w.stream.Write(head, data, false)
	}
	trailers := w.trailerFields()
	err := w.stream.Write(head, data, len(trailers) == 0)
	if err != nil || len(trailers) == 0 {
		return err
	}
	return w.stream.Write(&Head{Fields: trailers}, nil, true)
}

// takeHead returns the head the first time, with the headers that net/http would add. A handler
// keeps one out by setting it to nil.
func (w *ResponseWriter) takeHead(data []byte) *Head {
	header := w.snapshot
	if header == nil {
		return nil
	}
	w.snapshot = nil
	lacks := func(name string) bool {
		_, has := header[name]
		return !has
	}
	if lacks("Content-Length") && w.finished && w.allowsBody() && (len(data) > 0 || !w.isHead) {
		header.Set("Content-Length", strconv.Itoa(len(data)))
	}
	if lacks("Content-Type") && len(data) > 0 && header.Get("Content-Encoding") == "" {
		header.Set("Content-Type", http.DetectContentType(data))
	}
	if lacks("Date") {
		header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	}
	if header.Get("Connection") == "close" {
		w.stream.conn.Shutdown()
	}
	return &Head{Status: w.status, Fields: fieldsOf(header)}
}

// trailerFields are those that the head declared, and those named with http.TrailerPrefix.
func (w *ResponseWriter) trailerFields() []route.Field {
	trailer := http.Header{}
	for name, values := range w.header {
		bare, prefixed := strings.CutPrefix(name, http.TrailerPrefix)
		if prefixed && httpguts.ValidTrailerHeader(bare) || slices.Contains(w.trailers, name) {
			trailer[bare] = values
		}
	}
	return fieldsOf(trailer)
}

func fieldsOf(h http.Header) []route.Field {
	fields := make([]route.Field, 0, len(h))
	for _, name := range slices.Sorted(maps.Keys(h)) {
		for _, value := range h[name] {
			fields = append(fields, route.Field{Name: name, Value: value})
		}
	}
	return fields
}
