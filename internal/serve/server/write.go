package server

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"
)

// maxCoalesced is the largest body that is copied behind its head to save a write.
const maxCoalesced = 32 << 10

var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// writeReply sends w as HTTP/1.1.
func writeReply(to io.Writer, w *route.Reply, now time.Time, headOnly, last bool) error {
	buffer := replyBuffers.Get().(*[]byte)
	defer replyBuffers.Put(buffer)

	first, second := renderReply(buffer, w, now, headOnly, last)
	_, err := to.Write(first)
	if err == nil && second != nil {
		_, err = to.Write(second)
	}
	return err
}

// renderReply returns what to write. first is in the buffer, and second is a large body or nil.
func renderReply(buffer *[]byte, w *route.Reply, now time.Time, headOnly, last bool) (first, second []byte) {
	*buffer = appendHead((*buffer)[:0], w, now, last)
	switch {
	case headOnly || !w.HasBody():
	case len(w.Body) <= maxCoalesced:
		*buffer = append(*buffer, w.Body...)
	default:
		second = w.Body
	}
	return *buffer, second
}

func appendHead(b []byte, w *route.Reply, now time.Time, last bool) []byte {
	b = strconv.AppendInt(append(b, "HTTP/1.1 "...), int64(w.Status), 10)
	b = append(append(b, ' '), http.StatusText(w.Status)...)
	b = append(append(b, "\r\nDate: "...), httpDate(now)...)
	for _, f := range w.Fields {
		b = append(append(b, "\r\n"...), f.Name...)
		b = append(b, ": "...)
		// As in net/http, a value cannot start another header.
		if strings.IndexByte(f.Value, '\r') >= 0 || strings.IndexByte(f.Value, '\n') >= 0 {
			f.Value = lineBreaks.Replace(f.Value)
		}
		b = append(b, f.Value...)
	}
	if w.HasBody() && w.Stream == nil {
		b = strconv.AppendInt(append(b, "\r\nContent-Length: "...), int64(len(w.Body)), 10)
	}
	if last {
		b = append(b, "\r\nConnection: close"...)
	}
	return append(b, "\r\n\r\n"...)
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

type formattedSecond struct {
	unix int64
	text string
}

var lastDate atomic.Pointer[formattedSecond]

func httpDate(now time.Time) string {
	date := lastDate.Load()
	if date == nil || date.unix != now.Unix() {
		date = &formattedSecond{now.Unix(), now.UTC().Format(http.TimeFormat)}
		lastDate.Store(date)
	}
	return date.text
}
