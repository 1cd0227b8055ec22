package h2_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"hotpath/internal/serve/server/h2"
	"hotpath/internal/serve/server/quota"
)

// A peer is one of the two servers, as its client and its handler see it. The handler reads and
// never answers, so that nothing but the client's frames changes the state of a stream.
type peer struct {
	client  net.Conn
	framer  *http2.Framer
	encoder *hpack.Encoder
	block   bytes.Buffer

	mu sync.Mutex
	// requests is what handlers have been given, with the body so far.
	requests []string
	// refused has the streams that were reset or answered by the server itself, and 0 once the
	// connection has ended.
	refused map[uint32]bool
}

func newPeer(serve func(*peer, net.Conn)) *peer {
	client, server := net.Pipe()
	p := &peer{client: client, framer: http2.NewFramer(client, client), refused: map[uint32]bool{}}
	p.encoder = hpack.NewEncoder(&p.block)
	go serve(p, server)
	go p.listen()
	_, _ = io.WriteString(client, http2.ClientPreface)
	p.send(frame{kind: http2.FrameSettings})
	p.send(frame{kind: http2.FrameSettings, flags: http2.FlagSettingsAck})
	return p
}

func (p *peer) send(f frame) {
	payload := []byte(f.payload)
	if f.kind == textHeaders {
		p.block.Reset()
		for _, field := range f.fields() {
			_ = p.encoder.WriteField(field)
		}
		f.kind, f.flags, payload = http2.FrameHeaders, f.flags&(endStream|endHeaders), p.block.Bytes()
	}
	_ = p.framer.WriteRawFrame(f.kind, f.flags, uint32(f.stream), payload) // listen notices a closed connection.
	synctest.Wait()
}

func (p *peer) listen() {
	for {
		f, err := p.framer.ReadFrame()
		p.mu.Lock()
		switch f.(type) {
		case nil, *http2.GoAwayFrame:
			p.refused[0] = true
		case *http2.RSTStreamFrame, *http2.DataFrame:
			p.refused[f.Header().StreamID] = true
		case *http2.HeadersFrame:
			if f.Header().Flags.Has(endStream) {
				p.refused[f.Header().StreamID] = true
			}
		}
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// take notes a request, and reads its body until that ends or fails.
func (p *peer) take(r *http.Request, path, query string) {
	r.Header.Del("Host") // net/http leaves it in, though only over HTTP/2.
	p.mu.Lock()
	i := len(p.requests)
	p.requests = append(p.requests, fmt.Sprintf("%q %q %q %q ?%q %q length=%d body=", r.Method, r.Host, r.RequestURI, path, query, r.Header, r.ContentLength))
	p.mu.Unlock()
	piece := make([]byte, 256)
	for {
		n, err := r.Body.Read(piece)
		p.mu.Lock()
		p.requests[i] += string(piece[:n])
		if err == io.EOF {
			p.requests[i] += fmt.Sprintf(" whole, with %q", r.Trailer["X-Sum"])
		}
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (p *peer) state() (requests []string, refused map[uint32]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests), maps.Clone(p.refused)
}

// A pipeSocket is an h2.Socket whose client always reads.
type pipeSocket struct{ net.Conn }

func (pipeSocket) Backlogged() bool   { return false }
func (pipeSocket) CatchUp() error     { return nil }
func (pipeSocket) CloseWrite() error  { return nil }
func (s pipeSocket) Abort()           { _ = s.Close() }
func (pipeSocket) MarkIdle(time.Time) {}
func (pipeSocket) MarkBusy()          {}
func (pipeSocket) NoteEviction()      {}

func serveOurs(p *peer, conn net.Conn) {
	opts := &h2.Options{HeaderTimeout: time.Hour, IdleTimeout: time.Hour, Memory: quota.NewPool(32 << 20)}
	defer opts.Workers.Stop()
	_ = h2.NewConn(pipeSocket{conn}, opts, func(st *h2.Stream) {
		closed := make(chan struct{})
		st.OnClose(func() { close(closed) })
		r, err := st.HTTPRequest()
		if err != nil {
			panic(err) // A route would have taken this request.
		}
		p.take(r, st.Request.Path, st.Request.Query)
		<-closed
	}).Serve()
}

// A pipeListener gives net/http one connection.
type pipeListener struct {
	net.Listener
	conn net.Conn
}

func (l *pipeListener) Accept() (net.Conn, error) {
	conn := l.conn
	l.conn = nil
	if conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*pipeListener) Close() error { return nil }

func serveTheirs(p *peer, conn net.Conn) {
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Protocols: new(http.Protocols), DisableGeneralOptionsHandler: true}
	server.Protocols.SetUnencryptedHTTP2(true)
	server.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		p.take(r, r.URL.Path, r.URL.RawQuery)
		<-r.Context().Done()
	})
	_ = server.Serve(&pipeListener{conn: conn})
}
