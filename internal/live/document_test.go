package live_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hotpath/internal/live"
)

func TestTheSourceIsReadOnceAnIntervalHoweverManyWatch(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		for range 100 {
			f.get("")
			f.watch("").take()
			pass(100 * time.Millisecond)
		}
		assert.Equal(t, 1+10, f.reads)
	})
}

func TestADocumentIsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = `{"name":"Zoë \u00e9","n":[1.50,12345678901234567890123]}`
	const pretty = "{\r\n\t\"name\": \"Zoë \\u00e9\",\r\n\t\"n\": [ 1.50, 12345678901234567890123 ]\r\n}\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pretty)
	require.NoError(t, err)
	run(t, clean, nil, func(t *testing.T, f *fixture) {
		first := f.status().Current
		for _, text := range []string{pretty, "\ufeff" + pretty, utf16} {
			f.put(text)
			assert.Equal(t, clean, f.body())
			assert.Nil(t, f.status().Problem)
			assert.Equal(t, first.ChangedAt, f.status().Current.ChangedAt)
		}
	})
}

func TestADocumentThatWasNeverReadIsUnconfirmedSinceTheStart(t *testing.T) {
	run(t, ``, nil, func(t *testing.T, f *fixture) {
		pass(time.Minute)
		assert.EqualValues(t, 60, f.metric("hotpath_live_unconfirmed_seconds"))
		f.put(`{}`)
		assert.Zero(t, f.metric("hotpath_live_unconfirmed_seconds"))
	})
}

func TestWhateverABrowserCanParseIsServed(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		for _, text := range []string{`42`, `null`, `[]`, `{"a":1,"a":2}`, `{"cut":"\ud83d"}`} {
			f.put(text)
			assert.Equal(t, text, f.body())
		}
	})
}

func TestABadReadKeepsTheLastGoodVersionAndSaysWhy(t *testing.T) {
	for _, c := range []struct{ text, reason, message string }{
		{"", "empty", "empty"},
		{"\ufeff \r\n", "empty", "empty"},
		{`{"a":[1,`, "not_json", "unexpected EOF"},
		{`{"a":NaN}`, "not_json", "invalid character 'N'"},
		{`{}{}`, "not_json", "after top-level value"},
		{"\"caf\xe9\"", "not_json", "not UTF-8"},
		{`"` + strings.Repeat("x", 99) + `"`, "too_large", "max_size (100 B)"},
	} {
		run(t, `{"n":1}`, func(c *live.Config) { c.Documents[0].MaxSize = 100 }, func(t *testing.T, f *fixture) {
			f.put(c.text)
			failed := time.Now()
			pass(5 * time.Second)

			assert.Equal(t, `{"n":1}`, f.body())
			assert.Equal(t, "true", f.get("").header.Get("Hotpath-Stale"))
			assert.NoError(t, f.Ready())
			status := f.status()
			assert.True(t, status.Stale)
			assert.Equal(t, 6.0, status.Current.AgeSeconds)
			assert.Equal(t, c.reason, status.Problem.Reason)
			assert.Contains(t, status.Problem.Message, c.message)
			assert.Equal(t, failed, status.Problem.Since)
			assert.Equal(t, 1, strings.Count(f.log.String(), "cannot refresh"))

			f.put(`{"n":1}`)
			assert.Equal(t, "false", f.get("").header.Get("Hotpath-Stale"))
		})
	}
}

func TestBeforeAGoodVersionPollingIsRefusedAndStreamsSaySo(t *testing.T) {
	run(t, ``, nil, func(t *testing.T, f *fixture) {
		f.behave(func(context.Context) ([]byte, error) { return nil, errors.New("10.0.0.7 refused") })
		refusal, v := f.get(""), f.watch("")
		assert.Equal(t, http.StatusServiceUnavailable, refusal.Status)
		assert.Equal(t, "no-store", refusal.header.Get("Cache-Control"))
		assert.NotContains(t, string(refusal.Body), "10.0.0.7", "the cause is for the operator")
		assert.ErrorContains(t, f.Ready(), "doc")
		assert.Equal(t, []string{`status {"stale":true,"no_version":true}`}, v.take())

		f.put(`{}`)
		assert.Equal(t, []string{`snapshot {}`, `status {"stale":false}`}, v.take())
	})
}

func TestASlowSourceTimesOut(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		f.behave(func(ctx context.Context) ([]byte, error) {
			<-ctx.Done()
			return nil, errors.New("still dialling")
		})
		assert.False(t, f.status().Stale)
		pass(5 * time.Second)
		assert.Equal(t, "timeout", f.status().Problem.Reason)
		assert.Contains(t, f.status().Problem.Message, "(5s): still dialling")
	})
}

func TestAReadThatCannotBeInterruptedShowsAsStaleAndIsNotRepeated(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		disk := make(chan struct{})
		f.behave(func(context.Context) ([]byte, error) {
			<-disk
			return []byte(`[]`), nil
		})
		pass(time.Minute)
		assert.Equal(t, "timeout", f.status().Problem.Reason)
		assert.Equal(t, 2, f.reads)

		close(disk)
		pass(0)
		assert.Equal(t, `[]`, f.body())
		assert.False(t, f.status().Stale)
	})
}

func TestAReadThatCannotBeInterruptedDoesNotUseUpTheTimeToStop(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		disk := make(chan struct{})
		defer close(disk)
		f.behave(func(context.Context) ([]byte, error) {
			<-disk
			return nil, nil
		})
		shutdown, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		f.Stop(shutdown)
		assert.NoError(t, shutdown.Err())
	})
}

func TestAVersionFieldKeepsTheDocumentFromSteppingBack(t *testing.T) {
	document := func(version string) string { return `{"meta":{"at":` + version + `}}` }
	versioned := func(c *live.Config) { c.Documents[0].VersionField = "meta.at" }
	for _, c := range []struct{ older, newer, header string }{
		{`9`, `10`, "10"},
		{`"9"`, `"10"`, "10"},
		{`-1`, `0`, "0"},
		{`1.25`, `15e-1`, "1.5"},
		{`9007199254740992`, `9007199254740993`, "9007199254740993"},
		{`"2028-11-07T21:00:00+02:00"`, `"2028-11-07T20:00:00Z"`, "1857240000"},
		{`"2028-11-07 20:00:00"`, `"2028-11-07T20:00:00.25+0000"`, "1857240000.25"},
	} {
		run(t, document(c.older), versioned, func(t *testing.T, f *fixture) {
			f.put(document(c.newer))
			assert.Equal(t, c.header, f.get("").header.Get("Hotpath-Version"))

			f.put(document(c.older))
			assert.Equal(t, document(c.newer), f.body())
			assert.Equal(t, "older", f.status().Problem.Reason)
		})
	}
	run(t, document("1"), versioned, func(t *testing.T, f *fixture) {
		for _, text := range []string{`{}`, `[]`, `{"meta":3}`, document("null"), document(`"v2"`), document("1e999999999")} {
			f.put(text)
			assert.Equal(t, "no_version", f.status().Problem.Reason, text)
		}
		f.put(`{"meta":{"at":1},"corrected":true}`)
		assert.Contains(t, f.body(), "corrected", "an equal version is no step back")
	})
}

func TestADocumentThatStopsChangingIsStalePastMaxAge(t *testing.T) {
	run(t, `[1]`, func(c *live.Config) { c.Documents[0].MaxAge = 10 * time.Second }, func(t *testing.T, f *fixture) {
		v := f.watch("")
		pass(9 * time.Second)
		assert.Equal(t, []string{`snapshot [1]`}, v.take())
		pass(time.Second)
		assert.Equal(t, []string{`status {"stale":true}`}, v.take())
		assert.Equal(t, "true", f.get("").header.Get("Hotpath-Stale"))
		assert.Equal(t, "too_old", f.status().Problem.Reason)
		assert.Equal(t, http.StatusOK, f.refresh("doc", "").Status)
		f.put(`[2]`)
		assert.Equal(t, []string{`snapshot [2]`, `status {"stale":false}`}, v.take())
	})
}

func TestARestartDoesNotRenewADocumentThatStatesItsTime(t *testing.T) {
	aging := func(c *live.Config) { c.Documents[0].MaxAge, c.Documents[0].VersionField = time.Minute, "at" }
	run(t, `{"at":"1999-12-31T23:58:00Z"}`, aging, func(t *testing.T, f *fixture) { assert.True(t, f.status().Stale) })
}

func TestAVersionIsDatedByWhenItsReadBegan(t *testing.T) {
	run(t, `[1]`, nil, func(t *testing.T, f *fixture) {
		f.behave(func(context.Context) ([]byte, error) {
			time.Sleep(700 * time.Millisecond)
			return []byte(`[2]`), nil
		})
		began := strconv.FormatInt(time.Now().UnixMilli(), 10)
		pass(800 * time.Millisecond)
		assert.Equal(t, began, f.get("").header.Get("Hotpath-Read-At"))
		assert.Contains(t, string(f.watch("").Next()), "read_at: "+began+"\n")
		f.put(`[2]`)
	})
}
