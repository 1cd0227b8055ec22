package live_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"hotpath/internal/live"
	"hotpath/internal/live/livetest"
)

func (f *fixture) pollMany(query string, headers ...string) reply {
	return f.do(http.MethodGet, "/v1/live?"+query, headers...)
}

func (r reply) each(field string) string { return gjson.GetBytes(r.Body, "documents.#."+field).Raw }

func TestOnePollGivesManyDocumentsAndChangesItsETagWithAnyOfThem(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		const query = "name=race-2&name=race-9&name=race-1&name=race-2&name=%22%FF"
		r := f.pollMany(query)
		assert.True(t, gjson.ValidBytes(r.Body))
		assert.Equal(t, `[200,404,200,404]`, r.each("status"))
		assert.Equal(t, `[[2],[1]]`, r.each("document"))

		for _, change := range [][2]string{{"race-1", `[11]`}, {"race-1", `[`}, {"race-9", compressible}} {
			pass(time.Second)
			assert.Equal(t, http.StatusNotModified, f.pollMany(query, "If-None-Match", r.header.Get("ETag")).Status)
			f.store(change[0], change[1])
			pass(6 * time.Second)
			r = f.pollMany(query, "If-None-Match", r.header.Get("ETag"))
			assert.Equal(t, http.StatusOK, r.Status)
		}
		assert.Equal(t, `[false,false,true]`, r.each("stale"))
		assert.Equal(t, string(r.Body), decompress(t, f.pollMany(query, "Accept-Encoding", "gzip")))
		assert.Equal(t, http.StatusBadRequest, f.pollMany("").Status)
	})
}

func TestAPollOfManyIsCachedNoMoreThanAnyOfItsDocuments(t *testing.T) {
	runRaces(t, func(c *live.Config) {
		slow, paid := c.Documents[0], c.Documents[0]
		slow.Name, slow.CacheControl = "slow-{id}", "public, max-age=60"
		paid.Name, paid.Secret = "paid-{id}", secrets(secret)
		c.Documents = append(c.Documents, slow, paid)
	}, func(t *testing.T, f *fixture) {
		token := "&token=" + livetest.Token(secret, time.Hour, "paid-1")
		for query, want := range map[string]string{
			"name=slow-1&name=slow-2":         "public, max-age=60",
			"name=slow-1&name=race-1":         f.poll("race-1").header.Get("Cache-Control"),
			"name=slow-1&name=slow-9":         "public, max-age=1",
			"name=slow-1&name=paid-1":         "private, no-cache",
			"name=paid-1&name=slow-1" + token: "private, no-cache",
		} {
			assert.Equal(t, want, f.pollMany(query).header.Get("Cache-Control"), query)
		}
		r := f.pollMany("name=paid-1&name=paid-2" + token)
		assert.Equal(t, `[200,403]`, r.each("status"))
		assert.Equal(t, `[[1]]`, r.each("document"))
	})
}

func TestPollsOfManyHaveALimitEachAndTogether(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.store("race-1", fmt.Sprintf("%q", strings.Repeat("x", 2<<20-2)))
		first := f.pollMany("name=race-1&name=race-2")
		assert.Equal(t, `[200,413]`, first.each("status"))
		for range 30 {
			f.pollMany("name=race-1") // It is never sent.
		}
		assert.Equal(t, http.StatusServiceUnavailable, f.pollMany("name=race-1").Status)
		first.Finish()
		assert.Equal(t, http.StatusOK, f.pollMany("name=race-1").Status)
	})
}
