package erased_test

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/platform/disk/disktest"
)

func forms(id string) []string { return []string{id, "hashed-" + id} }

func change(t *testing.T, list *erased.List, at int64, edit func(*erased.Change)) *erased.List {
	c := list.NewChange(time.UnixMilli(at), forms)
	edit(c)
	merged, err := list.Merge(c.List())
	require.NoError(t, err)
	return merged
}

func eraseAnn(c *erased.Change) { c.Erase(erased.User, "ann@example.com", "laptop") }
func liftAnn(c *erased.Change)  { c.Lift(erased.User, "ann@example.com") }

var (
	ann      = []byte(`{"userId":"ann@example.com"}`)
	onLaptop = []byte(`{"anonymousId":"laptop"}`)
)

func TestAUsersEventsIncludeThoseOfTheirDevicesAndNobodyElses(t *testing.T) {
	list := change(t, new(erased.List), 1000, eraseAnn)
	for line, want := range map[string]bool{
		`{"context":{"a":["}"]},"userId":"ann@example.com"}`: true,
		`{ "user\u0049d" : "ann\u0040example.com" }`:         true,
		`{"userId":"hashed-ann@example.com"}`:                true,
		`{"userId":null,"anonymousId":"laptop"}`:             true,
		`{"userId":"","anonymousId":"hashed-laptop"}`:        true,
		`{"userId":"bob","previousId":"ann@example.com"}`:    true,
		`{"userId":"bob","anonymousId":"laptop"}`:            false,
		`{"userId":"Ann@example.com"}`:                       false,
		`{"userId":"laptop"}`:                                false,
		`{"anonymousId":"ann@example.com"}`:                  false,
		`{"userId":"bob","p":{"userId":"ann@example.com"}}`:  false,
	} {
		assert.Equal(t, want, list.Hides([]byte(line), 5000), line)
		for cut := range line {
			list.Hides([]byte(line[:cut]), 5000) // A damaged line must not panic.
		}
	}
	assert.Equal(t, erased.Summary{IDs: 2, LastErasure: time.UnixMilli(1000).UTC()}, list.Summary())
}

func TestTextThatIsNoEventIsKnownByItsBytes(t *testing.T) {
	list := change(t, new(erased.List), 1000, func(c *erased.Change) {
		eraseAnn(c)
		c.Erase(erased.User, "42")
		c.Erase(erased.User, "auth0|a b:c")
	})
	for body, want := range map[string]bool{
		`{"userId":"ann@example.com","event":`:                  true,
		`{'who': 'ann@example.com'}`:                            true,
		`userId=ann%40example.com&bad=%zz`:                      true,
		`{"user_id":42,"event":"E"}`:                            true,
		`{"userId":"auth0|a b:c",`:                              true,
		`"{\"userId\":\"42\"}"`:                                 true,
		`{"batch":[{"userId":"bob"},{"userId":"42"}]}`:          true,
		`{'userId': 'auth0|a b:c'}`:                             true,
		`{"traits":{"user\u0049d":"\u00342"}}`:                  true,
		`{"who":"ann\u0040example.com"}`:                        true,
		`{"userId":"joann@example.com",`:                        false,
		`{"userId":"421","price":42,`:                           false,
		`{"userId":"bob","note":"a friend of ann@example.com"}`: false,
	} {
		assert.Equal(t, want, list.At(5000).OwnsSent([]byte(body), nil), body)
	}
}

func TestALiftGoesOnHidingWhatCameBefore(t *testing.T) {
	before := change(t, new(erased.List), 1000, eraseAnn)
	lifted := change(t, before, 2000, liftAnn)
	for _, line := range [][]byte{ann, onLaptop} {
		assert.True(t, lifted.Hides(line, 1999))
		assert.False(t, lifted.Hides(line, 2000))
	}
	assert.Zero(t, lifted.Summary().IDs)

	withOldCopy, err := lifted.Merge(before)
	require.NoError(t, err)
	assert.Same(t, lifted, withOldCopy)
	assert.True(t, change(t, lifted, 500, eraseAnn).Hides(ann, 9000), "the clock was set back")
}

func TestListsWithDifferentKeysMerge(t *testing.T) {
	here := change(t, new(erased.List), 1000, func(c *erased.Change) { c.Erase(erased.User, "bob") })
	exported := change(t, new(erased.List), 1000, eraseAnn).Marshal()
	assert.NotRegexp(t, "ann@|laptop", string(exported))
	there, err := erased.Decode(bytes.NewReader(exported))
	require.NoError(t, err)
	both, err := here.Merge(there)
	require.NoError(t, err)

	assert.True(t, both.Hides(ann, 0))
	assert.True(t, both.Hides([]byte(`{"userId":"bob"}`), 0))
	assert.Equal(t, []string{"laptop"}, both.Devices("ann@example.com"))
	assert.False(t, change(t, both, 2000, liftAnn).Hides(onLaptop, 3000))
}

func TestFormat1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/format1.json")
	require.NoError(t, err)
	list, err := erased.Decode(bytes.NewReader(text))
	require.NoError(t, err)
	now := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	assert.True(t, list.Hides(ann, now))
	assert.True(t, list.Hides(onLaptop, now))
	assert.Equal(t, []string{"laptop"}, list.Devices("ann@example.com"))
	assert.True(t, list.Hides([]byte(`{"userId":"lifted"}`), 0))
	assert.False(t, list.Hides([]byte(`{"userId":"lifted"}`), now))
	assert.Equal(t, string(text), string(list.Marshal()))
	assert.Equal(t, 2, list.Summary().IDs)

	for _, bad := range []string{"", "{}", `{"version":1}`, `{"version":2,"erased":[]}`, string(text[:len(text)/2])} {
		_, err := erased.Decode(strings.NewReader(bad))
		assert.Error(t, err, bad)
	}
}

func TestAMergeOutlivesALossOfPower(t *testing.T) {
	files := disktest.New()
	store, err := erased.Open(files, "/data")
	require.NoError(t, err)
	changes := change(t, new(erased.List), 1000, eraseAnn)
	require.NoError(t, store.Merge(changes))
	store.Close()
	require.ErrorIs(t, store.Merge(changes), erased.ErrClosed)

	store, err = erased.Open(files.PowerLoss(nil), "/data")
	require.NoError(t, err)
	assert.True(t, store.List().Hides(ann, 0))
}
