package h2_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// A frame is written in a script as type, flags, stream, length and payload, a byte each for the
// first four. The type byte textHeaders stands for a HEADERS frame whose payload is "name=value"
// lines, since the fuzzer would seldom hit on valid HPACK.
type frame struct {
	kind    http2.FrameType
	flags   http2.Flags
	stream  byte
	payload string
}

const (
	textHeaders http2.FrameType = 0xff

	endStream  = http2.FlagHeadersEndStream
	endHeaders = http2.FlagHeadersEndHeaders
)

func script(frames ...frame) (b []byte) {
	for _, f := range frames {
		b = append(b, byte(f.kind), byte(f.flags), f.stream, byte(len(f.payload)))
		b = append(b, f.payload...)
	}
	return b
}

func parseScript(b []byte) (frames []frame) {
	for len(b) >= 4 && len(frames) < 50 {
		end := min(4+int(b[3]), len(b))
		frames = append(frames, frame{http2.FrameType(b[0]), http2.Flags(b[1]), b[2], string(b[4:end])})
		b = b[end:]
	}
	return frames
}

func (f frame) fields() (fields []hpack.HeaderField) {
	for line := range strings.SplitSeq(f.payload, "\n") {
		name, value, _ := strings.Cut(line, "=")
		fields = append(fields, hpack.HeaderField{Name: name, Value: value})
	}
	return fields
}

// mayBeStricter reports a frame from which on the lane may refuse what net/http takes, because
// RFC 9113 calls the request malformed.
func mayBeStricter(f frame) bool {
	if f.kind == http2.FramePriorityUpdate { // net/http does not know it yet.
		return true
	}
	if f.kind != textHeaders {
		return f.kind == http2.FrameHeaders || f.kind == http2.FrameContinuation // whose fields we cannot see
	}
	if f.stream%2 == 0 { // net/http looks at this only once the block is whole.
		return true
	}
	return slices.ContainsFunc(f.fields(), func(field hpack.HeaderField) bool {
		switch field.Name {
		case ":method":
			return !httpguts.ValidHeaderFieldName(field.Value)
		case ":path":
			return !strings.HasPrefix(field.Value, "/")
		case ":authority":
			return !httpguts.ValidHostHeader(field.Value)
		}
		return field.Name == "content-length" || field.Name == "host" // They may contradict the rest.
	})
}

// mayBeLaxer reports SETTINGS, of which net/http refuses some that RFC 9113 allows: those that
// repeat a setting, and acknowledgements of nothing.
func mayBeLaxer(f frame) bool {
	return f.kind == http2.FrameSettings
}

// FuzzTheLaneTakesFramesAsNetHTTPDoes gives both the same frames, one at a time. After each, they
// must have refused the same streams and given their handlers the same requests.
func FuzzTheLaneTakesFramesAsNetHTTPDoes(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, input []byte) {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := newPeer(serveOurs), newPeer(serveTheirs)
			defer time.Sleep(time.Minute) // in the bubble's time, for net/http's timers
			defer ours.client.Close()
			defer theirs.client.Close()

			stricter, highestRefused := false, byte(0)
			for i, next := range parseScript(input) {
				// The lane ignores what follows its reset, as RFC 9113 says to. net/http may hang up, and
				// may forget that a refused stream has used up the numbers below its own.
				if next.stream != 0 && next.stream <= highestRefused {
					continue
				}
				ours.send(next)
				theirs.send(next)
				ourRequests, weRefused := ours.state()
				theirRequests, theyRefused := theirs.state()
				id := uint32(next.stream)
				stricter = stricter || mayBeStricter(next)
				weRefuse, theyRefuse := weRefused[0] || weRefused[id], theyRefused[0] || theyRefused[id]
				if weRefuse && !theyRefuse && stricter || theyRefuse && !weRefuse && mayBeLaxer(next) {
					return
				}
				require.Equal(t, theyRefuse, weRefuse, "whether frame %d, %+v, is refused", i, next)
				if weRefused[0] || theyRefused[0] {
					return
				}
				if weRefuse {
					highestRefused = next.stream
				}
				assert.Equal(t, theirRequests, ourRequests, "after frame %d, %+v", i, next)
			}
		})
	})
}

func addSeeds(f *testing.F) {
	head := func(method, path string, more ...string) string {
		return strings.Join(append([]string{":method=" + method, ":scheme=https", ":authority=example.test", ":path=" + path}, more...), "\n")
	}
	get := func(stream byte, path string, more ...string) frame {
		return frame{textHeaders, endStream | endHeaders, stream, head("GET", path, more...)}
	}
	post := func(more ...string) frame { return frame{textHeaders, endHeaders, 1, head("POST", "/b", more...)} }
	data := func(text string, flags http2.Flags) frame { return frame{http2.FrameData, flags, 1, text} }
	for _, frames := range [][]frame{
		{get(1, "/a?q=1", "x-note=n", "cookie=a", "cookie=b")},
		{get(1, "/a%2Fb?%"), get(3, "/%zz"), get(5, "//a/../b?"), get(7, "*"), get(9, "a"), get(11, "/a#b c"), get(13, "http://other.test/")},
		{get(1, "/", "host=example.test"), get(3, "/", "host=other.test"), get(5, "/", "X-Upper=1"), get(7, "/", "x-note=a\rb")},
		{get(1, "/", "connection=close"), get(3, "/", "transfer-encoding=chunked"), get(5, "/", "te=trailers"), get(7, "/", "te=gzip")},
		{get(1, "/", ":path=/again"), get(3, "/", ":status=200"), get(5, "/", "a=b", ":late=1"), get(7, "/", ":protocol=websocket")},
		{{textHeaders, endHeaders, 1, ":method=CONNECT\n:authority=example.test:443"}, data("tunnel", 0)},
		{get(5, "/"), get(3, "/")},
		{get(2, "/")},
		{post(), data("one", 0), get(3, "/"), data("", 0), data("two", endStream), data("late", 0)},
		{post("expect=100-continue"), data("\x02pad\x00\x00", http2.FlagDataPadded|endStream)},
		{post("content-length=4"), data("body", endStream)},
		{post("content-length=4"), data("bo", endStream)},
		{post("content-length=4"), data("body", 0), data("more", endStream)},
		{post("content-length=4", "content-length=5"), data("body", endStream)},
		{post("trailer=x-sum"), data("body", 0), {textHeaders, endStream | endHeaders, 1, "x-sum=4"}},
		{post(), {textHeaders, endHeaders, 1, "x-sum=4"}},
		{post(), data("half", 0), {http2.FrameRSTStream, 0, 1, "\x00\x00\x00\x08"}, data("late", endStream)},
		{{textHeaders, endStream, 1, head("GET", "/")}, {http2.FrameContinuation, endHeaders, 1, "\x00\x01a\x01b"}},
		{{textHeaders, endStream, 1, head("GET", "/")}, get(3, "/")},
		{{http2.FrameHeaders, endStream | endHeaders, 1, "\x82\x87\x84"}, {http2.FrameHeaders, endHeaders, 3, "\xff\x7f"}},
		{post(), {http2.FrameWindowUpdate, 0, 1, "\x7f\xff\xff\xff"}, {http2.FrameWindowUpdate, 0, 0, "\x00\x00\x00\x00"}},
		{{http2.FrameSettings, 0, 0, "\x00\x04\x00\x00\x00\x00"}, {http2.FramePing, 0, 0, "12345678"}, {0x42, 0, 0, "unknown"}, get(1, "/")},
		{{http2.FramePriority, 0, 3, "\x00\x00\x00\x01\x10"}, get(1, "/"), {http2.FramePushPromise, endHeaders, 1, "\x00\x00\x00\x02"}},
		{data("idle", 0)},
	} {
		f.Add(script(frames...))
	}
}
