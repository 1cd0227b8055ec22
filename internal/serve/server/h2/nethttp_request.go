package h2

import (
	"errors"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// HTTPRequest returns the request as net/http would give it to a handler, but for what belongs to
// the connection: RemoteAddr, TLS and the context.
func (st *Stream) HTTPRequest() (*http.Request, error) {
	head := st.Request
	r := &http.Request{
		Method: head.Method, Host: head.Host, RequestURI: head.Target, ContentLength: head.Length,
		Proto: "HTTP/2.0", ProtoMajor: 2, Header: make(http.Header, min(len(head.Fields), maxPooledFields)),
	}
	for _, f := range head.Fields {
		r.Header.Add(f.Name, f.Value)
	}
	if cookies := r.Header["Cookie"]; len(cookies) > 1 {
		r.Header.Set("Cookie", strings.Join(cookies, "; ")) // HTTP/2 lets a client send them apart.
	}
	if head.expectsContinue {
		r.Header.Del("Expect")
	}
	for _, name := range declaredTrailers(r.Header) {
		if r.Trailer == nil {
			r.Trailer = http.Header{}
		}
		r.Trailer[name] = nil
	}
	r.Header.Del("Trailer")
	r.Body = &httpBody{stream: st, trailer: r.Trailer}

	if head.Method == http.MethodConnect {
		r.URL, r.RequestURI = &url.URL{Host: head.Host}, head.Host
		return r, nil
	}
	var err error
	r.URL, err = url.ParseRequestURI(head.Target)
	return r, err
}

// maxTrailers bounds what a short Trailer header can make us allocate.
const maxTrailers = 100

func declaredTrailers(h http.Header) (names []string) {
	for _, list := range h["Trailer"] {
		for name := range strings.SplitSeq(list, ",") {
			name = http.CanonicalHeaderKey(textproto.TrimString(name))
			if name != "" && httpguts.ValidTrailerHeader(name) && len(names) < maxTrailers {
				names = append(names, name)
			}
		}
	}
	return names
}

// An httpBody fills in the trailers that the request declared, when it reaches its end.
type httpBody struct {
	stream  *Stream
	trailer http.Header
}

func (b *httpBody) Read(p []byte) (int, error) {
	n, err := b.stream.Read(p)
	if errors.Is(err, io.EOF) && b.trailer != nil {
		for _, f := range b.stream.receivedTrailers() {
			name := http.CanonicalHeaderKey(f.Name)
			if values, declared := b.trailer[name]; declared {
				b.trailer[name] = append(values, f.Value)
			}
		}
		b.trailer = nil
	}
	return n, err
}

func (b *httpBody) Close() error {
	b.stream.CloseBody()
	return nil
}
