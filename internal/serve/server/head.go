package server

import (
	"bytes"
	"net/textproto"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/route"
)

// headSize is the length of the head that read starts with, or 0 if its end has not come.
func headSize(read []byte) int {
	const end = "\r\n\r\n"
	if at := bytes.Index(read, []byte(end)); at >= 0 {
		return at + len(end)
	}
	return 0
}

// parseHead fills r from a request's head, which ends in an empty line, if the request is plain.
// last reports that the client asked to close the connection.
//
// It is a recogniser and not a general parser: whatever two parsers could read differently (a
// repeated length, any Transfer-Encoding, folded lines, a bare LF, an escaped path) is not plain,
// and goes to net/http to be served or refused. So the two cannot disagree on where a request ends.
func parseHead(head string, r *route.Request) (last, plain bool) {
	line, rest, _ := strings.Cut(head, "\r\n")
	line, ok := strings.CutSuffix(line, " HTTP/1.1")
	method, target, _ := strings.Cut(line, " ")
	r.Method = method
	r.Path, r.Query, _ = strings.Cut(target, "?")
	if !ok || !httpguts.ValidHeaderFieldName(method) || !isVisible(target) || !strings.HasPrefix(r.Path, "/") || strings.Contains(r.Path, "%") {
		return false, false
	}

	r.Fields, r.Length, r.Host = r.Fields[:0], 0, ""
	hosts, lengths := 0, 0
	for rest != "\r\n" {
		end := strings.IndexByte(rest, '\r')
		colon := strings.IndexByte(rest, ':')
		if colon < 0 || end < colon || !strings.HasPrefix(rest[end:], "\r\n") {
			return false, false
		}
		name, value := rest[:colon], textproto.TrimString(rest[colon+1:end])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(rest[colon+1:end]) {
			return false, false
		}
		rest = rest[end+2:]
		switch {
		case is(name, "Host"):
			r.Host = value
			hosts++
			continue
		case is(name, "Content-Length"):
			n, err := strconv.ParseUint(value, 10, 63)
			if err != nil {
				return false, false
			}
			r.Length = int64(n)
			lengths++
		case is(name, "Connection"):
			last = last || is(value, "close")
			if !is(value, "close") && !is(value, "keep-alive") {
				return false, false
			}
		case is(name, "Transfer-Encoding"), is(name, "Expect"), is(name, "Upgrade"):
			return false, false
		}
		if len(r.Fields) == maxLaneFields {
			return false, false
		}
		r.Fields = append(r.Fields, route.Field{Name: name, Value: value})
	}
	return last, hosts == 1 && lengths <= 1 && httpguts.ValidHostHeader(r.Host)
}

func is(s, word string) bool { return len(s) == len(word) && strings.EqualFold(s, word) }

// isVisible reports whether s is all printable ASCII without spaces.
func isVisible(s string) bool {
	for i := range len(s) {
		if s[i] <= ' ' || s[i] >= 0x7f {
			return false
		}
	}
	return true
}
