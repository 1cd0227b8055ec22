package post_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/testbed"
)

// postToEcho posts to a server that answers with the format, filled with the request's target and its token.
func postToEcho(t *testing.T, format string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err == nil {
			fmt.Fprint(conn, strings.NewReplacer("TARGET", request.RequestURI, "TOKEN", request.Header.Get("X-Token")).Replace(format))
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	client := post.NewClient(config.URL(fmt.Sprintf("http://%v/hooks/hush?key=hush", listener.Addr())), nil, testbed.Patience)
	t.Cleanup(client.Close)
	_, err = client.Post(t.Context(), http.Header{"X-Token": {"hush"}}, nil)
	return err
}

func TestAnAnswerThatEchoesTheRequestStaysOutOfErrors(t *testing.T) {
	for answer, want := range map[string]string{
		"POST TARGET HTTP/1.1\r\n\r\n":                                               "malformed HTTP status code",
		"TARGET\r\n\r\n":                                                             "malformed HTTP response",
		"TARGET 200 OK\r\n\r\n":                                                      "malformed HTTP version",
		"HTTP/1.1 200 OK\r\n\"TOKEN\" TARGET\r\n\r\n":                                "malformed MIME header",
		"HTTP/1.1 200 OK\r\nContent-Length: TOKEN\r\n\r\n":                           "Content-Length",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: TOKEN\r\n\r\n":                        "transfer encoding",
		"HTTP/1.1 400 TARGET\r\nContent-Length: 4\r\n\r\nTOKEN":                      "400 Bad Request",
		"HTTP/1.1 301 Moved\r\nContent-Length: 0\r\nLocation: TARGET/\r\n\r\n":       `to "http://127.0.0.1:`,
		"HTTP/1.1 301 Moved\r\nContent-Length: 0\r\nLocation: ftp://aTARGET\r\n\r\n": `to "ftp://a/..."`,
		"HTTP/1.1 301 Moved\r\nContent-Length: 0\r\nLocation: %zzTARGET\r\n\r\n":     "Location",
	} {
		err := postToEcho(t, answer)
		require.ErrorContains(t, err, want, answer)
		assert.NotContains(t, err.Error(), "hush", answer)
	}
}

type lineChannel chan string

func (c lineChannel) Write(line []byte) (int, error) {
	c <- string(line)
	return len(line), nil
}

func TestAnEchoBehindTheAnswerStaysOutOfTheLog(t *testing.T) {
	lines := make(lineChannel, 2)
	defer log.SetOutput(log.Writer())
	log.SetOutput(post.RedactLog(lines))
	require.NoError(t, postToEcho(t, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\nPOST TARGET"))
	assert.Contains(t, <-lines, "starting with [redacted]")
	log.Print(`a "program's" own`)
	assert.Contains(t, <-lines, `a "program's" own`)
}
