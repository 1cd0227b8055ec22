// Package send tests `hotpath send`, `import` and `compact` with the real binary.
package send

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

const (
	first  = `{"type":"track","event":"Zoë \"],[\" 🎉","userId":7,"timestamp":"2020-01-02T03:04:05Z","sentAt":"2020-01-02T03:04:06Z","n":1.10}`
	second = `{"event":"Paid","anonymousId":"a","timestamp":"2021-01-02 03:04:05","properties":{"ratio":NaN,"list":[1,2]}}`
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func send(t *testing.T, h *testbed.Hotpath, text string, flags ...string) (status int, output string) {
	testbed.WriteFile(t, h.Command.Dir, "in", text)
	return h.CLI(append([]string{"send", "in"}, flags...)...).Run(t)
}

func stored(t *testing.T, h *testbed.Hotpath, fields string) (values []string) {
	require.Zero(t, h.Stop())
	for _, line := range h.Archived() {
		values = append(values, gjson.Get(line, fields).Raw)
	}
	return values
}

func TestAFileGivesTheSameEventsHoweverItWasSaved(t *testing.T) {
	h := testbed.StartHotpath(t, "")
	lines := first + "\n" + second + "\n" + second + "\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines)
	require.NoError(t, err)
	array := "[\n  " + strings.ReplaceAll(first, `":`, "\":\r\n    ") + ",\n  " + second + " , " + second + "\n]\n"
	for i, text := range []string{
		lines, strings.TrimSpace(lines), "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n \r\n"), strings.ReplaceAll(lines, "\n", "\r"),
		strings.ReplaceAll(lines, "\n", "\n\ufeff"), utf16, array, gzipped("\ufeff" + array), gzipped(lines[:20]) + gzipped(lines[20:]),
	} {
		status, output := send(t, h, text)
		assert.Zero(t, status)
		duplicates := ", 3 duplicates" // Each form gives the same ids.
		if i == 0 {
			duplicates = ""
		}
		assert.Equal(t, "sent 3 events from 1 file; 0 bad lines, 0 retries"+duplicates+"\n", output, "%q", text)
	}
	paid := `["Paid","2021-01-02T03:04:05.000Z"]`
	assert.Equal(t, []string{`["Zoë \"],[\" 🎉","2020-01-02T03:04:05.000Z",1.10]`, paid, paid}, stored(t, h, "[event,timestamp,sentAt,n]"))
}

func TestStandardInputIsReadLikeAFile(t *testing.T) {
	h := testbed.StartHotpath(t, "")
	cmd := h.CLI("send", "-").Cmd()
	cmd.Stdin = strings.NewReader(gzipped(first + "\n[1]\n" + second))
	output, err := cmd.CombinedOutput()
	assert.EqualError(t, err, "exit status 1")
	assert.Regexp(t, `^-:2: .*not a JSON object\nsent 2 events from 1 file; 1 bad line`, string(output))
	assert.Len(t, stored(t, h, "type"), 2)
}

func TestCtrlCEndsTheWaitForStandardInput(t *testing.T) {
	cmd := testbed.NewHotpath(t, "").CLI("send", "--dry-run", "-").Cmd()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	require.NoError(t, cmd.Start())
	_, err = io.WriteString(in, "not an event\n")
	require.NoError(t, err)
	_, err = out.Read(make([]byte, 1)) // It has reported that line, so it is reading.
	require.NoError(t, err)

	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	assert.EqualError(t, cmd.Wait(), "exit status 1")
	assert.Contains(t, complaint.String(), "interrupted")
}

func TestBadLinesAreListedByNumberAndTheRestAreSent(t *testing.T) {
	h := testbed.StartHotpath(t, "")
	status, output := send(t, h, strings.Join([]string{
		first, "", `{"type":"track",`, `{"type":"page"}`, `[1]`, `{"type":"page","userId":"u","timestamp":"01/02/2024"}`,
		"{\"type\":\"page\",\"userId\":\"\xe9\"}", strings.Repeat("x", 4<<20), second,
	}, "\r\n"))
	assert.Equal(t, 1, status)
	assert.Regexp(t, `^in:3: .*not valid JSON.*\nin:4: .*userId.*\nin:5: .*not a JSON object\nin:6: .*"01/02/2024".*\nin:7: .*UTF-8\nin:8: .*768 KiB\nsent 2 events from 1 file; 6 bad lines`, output)
	assert.Len(t, stored(t, h, "type"), 2)

	for text, want := range map[string]string{
		"[\n" + first + ",\n{oops},\n" + second: `^in:3: .*JSON.*\nin:4: .*array does not end.*\nwould send 2 events`,
		gzipped(first + "\n" + second)[:30]:     `^in:1: cannot read on from here: unexpected EOF\nwould send 0 events`,
	} {
		status, output = send(t, h, text, "--dry-run")
		assert.Equal(t, 1, status)
		assert.Regexp(t, want, output)
	}
}

func TestAnArchiveKeepsItsIDsTimesAndSources(t *testing.T) {
	const settings, fields = "ingest: {sources: [{name: web, write_key: w}, {name: app, write_key: a}]}", "[messageId,timestamp,sourceName]"
	old, next := testbed.StartHotpath(t, settings), testbed.StartHotpath(t, settings)
	for _, key := range []string{"w", "a"} {
		require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, old.URL+"/v1/batch", `{"writeKey":"`+key+`","batch":[`+first+`]}`).Status)
	}
	want := stored(t, old, fields)
	next.CLI("send", filepath.Join(old.Command.Dir, "data", "events")).Output(t)
	_, output := send(t, next, first)
	assert.Contains(t, output, "--source")
	_, output = send(t, next, first, "--write-key", "wrong")
	assert.Regexp(t, `401 .*write key.*\nall before in:1 is sent`, output)
	assert.Equal(t, want, stored(t, next, fields))
}

func TestARetryHasTheSameIDsAndAProxysLimitSplitsTheBatch(t *testing.T) {
	server := sinktest.StartReceiver(t, func(r sinktest.Request, reply http.Header) int {
		if r.Number <= 2 {
			return http.StatusServiceUnavailable
		}
		return sinktest.UpTo(2000)(r, reply)
	})
	text := strings.Repeat(`{"type":"page","userId":"u"}`+"\n", 100) + sinktest.Event("u", "large", 3000)
	_, output := send(t, testbed.NewHotpath(t, ""), text, "--url", server.URL)
	assert.Regexp(t, `in:101: .*413.*\nsent 100 events from 1 file; 1 bad line, 2 retries`, output)
	requests := server.Requests()
	assert.Equal(t, requests[0].Body, requests[2].Body)
	assert.Equal(t, testbed.MessageIDs(requests[0].Lines()[:100]), sinktest.FirstOfEach(testbed.MessageIDs(server.Lines())))
}

func TestAServerThatStaysDownEndsTheRun(t *testing.T) {
	status, output := send(t, testbed.NewHotpath(t, ""), first, "--retry-for", "200ms")
	assert.Equal(t, 1, status)
	assert.Regexp(t, `sent 0 events.*\n.*gave up within --retry-for 200ms`, output)
}
