package rejected_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/platform/disk/disktest"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// broken has bodies that do not parse as an object, most of which hide the user ann from a search.
var broken = []string{
	`{"userId":"bob",`, "\x1f\x8b\x08\x00", "{\x00\"\x00a\x00n\x00n\x00", `data=eyJ1c2VySWQiOiJhbm4ifQ*`, `"{\"userId\":\"\\u0061nn\"}"`, `[1]`,
}

type rig struct {
	*rejected.Log
	t    *testing.T
	dir  string
	list *erased.Store
}

func newRig(t *testing.T) *rig {
	list, err := erased.Open(disktest.New(), "/data")
	require.NoError(t, err)
	r := &rig{t: t, dir: t.TempDir(), list: list}
	r.open()
	return r
}

func (r *rig) open() {
	r.Log = rejected.Open(r.dir, r.list, slog.New(slog.DiscardHandler))
	r.SetLimit(64 << 20)
	r.t.Cleanup(r.Close)
}

func request(envelope string, bodies ...string) *rejected.Request {
	req := &rejected.Request{ReceivedAt: noon, SourceName: "web", Type: "track", Envelope: []byte(envelope), IsKey: func(string) bool { return false }}
	for _, body := range bodies {
		req.Invalid = append(req.Invalid, event.Rejection{Reason: "why", Raw: []byte(body)})
	}
	return req
}

func (r *rig) eraseAnn() {
	change := r.list.List().NewChange(noon, func(id string) []string { return []string{id} })
	change.Erase(erased.User, "ann")
	require.NoError(r.t, r.list.Merge(change.List()))
}

func (r *rig) lines() (lines []string) {
	names, _ := filepath.Glob(filepath.Join(r.dir, "*"))
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(r.t, err)
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	return lines
}

func assertWithheld(t *testing.T, body, line string) {
	t.Helper()
	kept, err := rejected.Parse([]byte(line))
	require.NoError(t, err)
	assert.Equal(t, rejected.Rejection{ReceivedAt: noon, SourceName: "web", Type: "track", Reason: "why", Body: []byte{}, Envelope: []byte{}, WithheldBytes: len(body)}, kept)
}

func TestWhatIsWrittenParsesAsItWasSent(t *testing.T) {
	for _, envelope := range []string{"", `{"sentAt":"x"}`, "{\"context\":\"\xff\"}"} {
		r, bodies := newRig(t), append(broken, `{"a":"é\n"}`, strings.Repeat("x", 2<<20))
		r.Add(request(envelope, bodies...))
		lines := r.lines()
		require.Len(t, lines, len(bodies))
		for i, line := range lines {
			kept, err := rejected.Parse([]byte(line))
			require.NoError(t, err)
			assert.Equal(t, []string{envelope, bodies[i]}, []string{string(kept.Envelope), string(kept.Body)})
		}
	}
}

func TestOnceAnyoneIsErasedABrokenBodyKeepsOnlyItsReasonAndSize(t *testing.T) {
	r := newRig(t)
	r.eraseAnn()
	r.Add(request(`{"context":{"name":"Bob"}}`, append(broken, `{"userId":"ann"}`, `{"traits":{"userId":"\u0061nn"}}`, `{"userId":"bob"}`)...))
	lines := r.lines()
	require.Len(t, lines, len(broken)+1)
	for i, body := range broken {
		assertWithheld(t, body, lines[i])
	}
	assert.Contains(t, lines[len(broken)], `"envelope":{"context":{"name":"Bob"}},"body":"{\"userId\":\"bob\"}"`)
}

func TestAnErasureRemovesTheBrokenBodiesThatWereKeptBefore(t *testing.T) {
	r := newRig(t)
	r.Add(request("", broken...))
	r.eraseAnn()
	ann := r.list.List().At(0)
	for i, line := range r.lines() {
		scrubbed := rejected.Scrub([]byte(line), ann)
		assertWithheld(t, broken[i], string(scrubbed))
		assert.Equal(t, scrubbed, rejected.Scrub(scrubbed, ann), "a second erasure finds nothing")
	}

	_, err := r.Seal()
	require.NoError(t, err)
	sealed, _, _ := r.Since(0)
	r.open() // The files still have the bodies, as after an interrupted erasure.
	restored, _, _ := r.Since(0)
	for _, latest := range [][]rejected.Brief{sealed, restored} {
		require.Len(t, latest, len(broken))
		for i, b := range latest {
			assert.Empty(t, b.Record.Body+b.User())
			assert.Equal(t, len(broken[i]), b.Record.WithheldBytes)
		}
	}
}

func TestScrubKeepsOnlyLinesThatAreKnownToBeOthers(t *testing.T) {
	ann := erased.Set{Has: func(_ erased.Kind, id []byte) bool { return string(id) == "ann" }}
	for line, stays := range map[string]bool{
		`{"reason":"r","body":"{\"userId\":\"bob\"}"}`:                    true,
		`{"reason":"r","body":{"userId":"bob"}}`:                          true,
		`{"userId":"bob"}`:                                                true,
		`{"reason":"r","body":{"userId":"ann"}}`:                          false,
		`{"reason":"r","body_base64":"eyJ1c2VySWQiOiJhbm4ifQ=="}`:         false,
		`{"reason":"r","body":"{}","envelope":{"a":{"userId":"ann"}}}`:    false,
		`{"reason":"r","withheld_bytes":9,"envelope":{"userId":"ann"}}`:   false,
		`{"reason":"cut by a crash","body_base64":"eyJ1c2VySWQiOiJhbm4if`: false,
		`{"userId":"ann"}`: false,
	} {
		want := map[bool]string{true: line}[stays]
		assert.Equal(t, want, string(rejected.Scrub([]byte(line), ann)), line)
	}
}

func TestARequestThatIsBeingScreenedHoldsUpNoOneAndMissesNoErasure(t *testing.T) {
	r, slow := newRig(t), request("", `{"userId":"ann"}`)
	slow.Hide = func(sent []byte) []byte {
		if len(sent) > 0 { // Each of these would wait for ever if the log were locked.
			r.Add(request("", `{"userId":"bob"}`))
			r.eraseAnn()
			_, err := r.Seal()
			require.NoError(t, err)
		}
		return sent
	}
	r.Add(slow)
	lines := r.lines()
	require.Len(t, lines, 2)
	assert.Contains(t, lines[0], "bob")
	assertWithheld(t, `{"userId":"ann"}`, lines[1])
}

func TestAFloodFromOneSourceCostsNoOtherItsRejections(t *testing.T) {
	r := newRig(t)
	r.SetLimit(256 << 10)
	rare := request("", `{"n":"first"}`, `{"n":"second"}`)
	rare.SourceName = "ios"
	r.Add(rare)
	for range 4 {
		r.Add(request("", slices.Repeat([]string{`{"n":"flood"}`}, 1050)...))
	}
	kept := strings.Join(r.lines(), "")
	assert.LessOrEqual(t, len(kept), 256<<10)
	assert.Contains(t, kept, "first")

	for _, when := range []string{"at once", "after a restart"} {
		latest, _, _ := r.Since(0)
		require.Len(t, latest, 1000, when)
		shown := rejected.FairShare(latest, 100)
		require.Len(t, shown, 100, when)
		assert.Len(t, slices.DeleteFunc(shown, func(b rejected.Brief) bool { return b.Record.SourceName != "ios" }), 2, when)
		assert.Equal(t, []string{"web"}, r.SourcesCutShort(), when)
		r.open()
	}
}
