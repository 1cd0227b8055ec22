package fetch

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/objstore"
	"hotpath/internal/testbed"
)

func get(t *testing.T, url string, headers ...string) testbed.Response {
	return testbed.Do(t, http.MethodGet, url, "", append(headers, "Authorization", "Bearer t")...)
}

func TestAGetAnswersRangesAndConditionsForAnObjectOfAnySize(t *testing.T) {
	for name, body := range map[string]string{"small": "0123456789 \"quoted\"\n", "large": strings.Repeat("0123456789", 200_000)} {
		r := newRig(t, func(c *StoreConfig) { patient(c); noHedging(c); c.MaxObjectSize = 1 << 20 })
		r.always(answer{body: body})
		url := r.serve(time.Minute) + "/folder/" + name
		assert.Equal(t, "234", get(t, url, "Range", "bytes=2-4").Body)
		whole := get(t, url)
		require.True(t, whole.Body == body)
		assert.Contains(t, whole.Header.Get("Content-Security-Policy"), "sandbox")
		assert.Equal(t, "private, no-cache", whole.Header.Get("Cache-Control"))
		for status, headers := range map[int][]string{
			200: {"Range", "bytes=2-4", "If-Range", `"other"`},
			206: {"Range", "bytes=-3"},
			304: {"If-None-Match", "*"},
			412: {"If-Match", `"other"`},
			416: {"Range", "bytes=9999999-"},
		} {
			assert.Equal(t, status, get(t, url, headers...).Status, name)
		}
		assert.Equal(t, KeyCounts{Total: 7, OK: 7}, r.State().Keys)
		assert.Equal(t, name == "small", r.requests() == 2, "only a small object is cached")
	}
}

func TestAGetThatFailsSaysWhy(t *testing.T) {
	for status, fault := range map[int]answer{
		400: {err: objstore.ErrInvalidKey}, 404: {err: objstore.ErrMissing}, 502: {err: errors.New("refused")}, 504: {wait: never},
	} {
		r := newRig(t, func(c *StoreConfig) {
			if patient(c); fault.wait > 0 {
				c.Timeout = 10 * ms
			}
		})
		r.always(fault)
		url := r.serve(time.Minute) + "/a"
		assert.Equal(t, status, get(t, url, "Range", "bytes=0-1").Status)
		assert.Equal(t, status, get(t, url).Status)
	}
}

func TestAStreamThatStallsIsCutAndNotEnded(t *testing.T) {
	r := newRig(t, patient)
	r.always(answer{body: strings.Repeat("x", 200_000), stall: never})
	_, err := testbed.Try(http.MethodGet, r.serve(20*ms)+"/a", "", "Authorization", "Bearer t", "Range", "bytes=0-")
	assert.Error(t, err)
}

func TestWhatAStreamFindsGoneLeavesTheCache(t *testing.T) {
	for err, status := range map[error]int{objstore.ErrMissing: 404, objstore.ErrForbidden: 502} {
		r := newRig(t, patient)
		r.always(answer{body: strings.Repeat("x", objstore.SmallSize+1)})
		require.Equal(t, []Status{StatusOK}, r.fetch("a").statuses())
		r.always(answer{err: err})
		assert.Equal(t, status, get(t, r.serve(time.Minute)+"/a").Status)
		assert.NotEqual(t, []Status{StatusOK}, r.fetch("a").statuses())
	}
}
