package server_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/http/httputil"
	"net/textproto"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

// An observation is all that a client can tell of a reply.
type observation struct {
	Interim         []string
	Status          int
	Header, Trailer http.Header
	Body            string
	Broken          bool
}

func observe(t *testing.T, client *http.Client, method, target string) (seen observation) {
	trace := &httptrace.ClientTrace{Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
		seen.Interim = append(seen.Interim, fmt.Sprint(status, header))
		return nil
	}}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(t.Context(), trace), method, target, nil)
	require.NoError(t, err)
	request.Host = "example.test"
	request.Header["Cookie"] = []string{"a=1; b=2"}
	if method == http.MethodPost {
		request.Body, request.Trailer = io.NopCloser(strings.NewReader("sent")), http.Header{"X-Sum": {"4"}}
	}
	response, err := client.Do(request)
	if err != nil {
		return observation{Broken: true}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return observation{Broken: true}
	}
	if response.Header.Get("Date") != "" {
		response.Header.Set("Date", "some time")
	}
	seen.Status, seen.Header, seen.Trailer, seen.Body = response.StatusCode, response.Header, response.Trailer, string(body)
	return seen
}

func mountedHandlers(t *testing.T) map[string]http.HandlerFunc {
	say := func(w io.Writer, text string) { _, _ = io.WriteString(w, text) }
	truncating := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		say(w, "half")
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}))
	truncating.Config.SetKeepAlivesEnabled(false)
	t.Cleanup(truncating.Close)
	upstream, err := url.Parse(truncating.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.ErrorLog = log.New(io.Discard, "", 0)

	return map[string]http.HandlerFunc{
		"nothing": func(http.ResponseWriter, *http.Request) {},
		"sniffed": func(w http.ResponseWriter, _ *http.Request) { say(w, "<html>") },
		"long":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 200_000)) },
		"request": func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			_, hasAddress := r.Context().Value(http.LocalAddrContextKey).(fmt.Stringer)
			_, _ = fmt.Fprintln(w, r.Proto, r.Host, r.URL, r.RequestURI, r.Header, r.ContentLength, string(body), err, r.Trailer, r.TLS.NegotiatedProtocol, hasAddress)
		},
		"suppressed": func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Content-Type"], w.Header()["Date"], w.Header()["Content-Length"] = nil, nil, nil
			say(w, "bare")
		},
		"late": func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["X-Many"] = []string{"1", "2"}
			w.Header()["bad name"] = []string{"dropped"}
			w.WriteHeader(http.StatusTeapot)
			w.Header().Set("X-Late", "dropped")
			w.WriteHeader(http.StatusOK)
		},
		"flushed": func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			say(w, "after")
		},
		"bodiless": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusNoContent)
			say(w, "dropped")
		},
		"interim": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", "</a.css>; rel=preload")
			w.WriteHeader(http.StatusEarlyHints)
			say(w, "final")
		},
		"trailers": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Trailer", "X-Declared, X-Unset")
			say(w, "body")
			w.Header().Set("X-Declared", "a")
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		},
		"only-trailers": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(http.TrailerPrefix+"Grpc-Status", "5") },
		"short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "10")
			say(w, "half")
		},
		"closing": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") },
		"panic":   func(http.ResponseWriter, *http.Request) { panic("on purpose") },
		"write-deadline": func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Millisecond))
			<-r.Context().Done()
		},
		"controls": func(w http.ResponseWriter, _ *http.Request) {
			control := http.NewResponseController(w)
			_, _, err := control.Hijack()
			_, _ = fmt.Fprintln(w, err, control.EnableFullDuplex(), control.SetWriteDeadline(time.Now().Add(time.Hour)), control.SetReadDeadline(time.Time{}))
		},
		"proxied": proxy.ServeHTTP,
	}
}

func TestAMountedHandlerAnswersOnTheHTTP2LaneAsItDoesUnderNetHTTP(t *testing.T) {
	t.Parallel()
	mux, handlers := http.NewServeMux(), mountedHandlers(t)
	for name, handler := range handlers {
		mux.Handle("/"+name+"/", handler)
	}
	standard := httptest.NewUnstartedServer(mux)
	standard.EnableHTTP2, standard.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	standard.StartTLS()
	defer standard.Close()
	rig := startHTTP2Rig(t, func(o *server.Options) { o.Routes, o.CatchAll = nil, &route.Mount{Name: "all", Handler: mux} })
	client, ours := rig.client()

	for name := range handlers {
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost} {
			path := "/" + name + "/a%2Fb?q=1"
			assert.Equal(t, observe(t, standard.Client(), method, standard.URL+path), observe(t, client, method, ours+path), "%s %s", method, name)
		}
	}
	assert.Contains(t, rig.log.String(), `panic="on purpose"`)
	assert.NotContains(t, rig.log.String(), "abort")
}

func TestAMountedHandlerStreamsBothWaysUntilItsClientCancels(t *testing.T) {
	t.Parallel()
	ended := make(chan error)
	c := startHTTP2Rig(t, withMount("/duplex", func(w http.ResponseWriter, r *http.Request) {
		word := make([]byte, 4)
		for {
			if _, err := io.ReadFull(r.Body, word); err != nil {
				<-r.Context().Done()
				ended <- http.NewResponseController(w).Flush()
				return
			}
			_, _ = w.Write(word)
			w.(http.Flusher).Flush()
		}
	})).dial()
	id := c.Post("/duplex")
	for _, word := range []string{"ping", "pong"} {
		c.Data(id, word, false)
		c.Until(func() bool { return strings.HasSuffix(string(c.Reply(id).Body), word) })
	}
	require.NoError(t, c.WriteRSTStream(id, http2.ErrCodeCancel))
	assert.ErrorContains(t, <-ended, "CANCEL")
}

func TestAMountedHandlerCanMoveItsReadDeadline(t *testing.T) {
	t.Parallel()
	c := startHTTP2Rig(t, withMount("/impatient", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Millisecond))
		_, err := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, err)
	})).dial()
	assert.Equal(t, "i/o timeout", string(c.Await(c.Post("/impatient")).Body))
}
