package erased_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
	"hotpath/internal/platform/disk"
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

func eraseAnn(c *erased.Change) {
	c.EraseUser("ann@example.com", erased.Known{Devices: []string{"laptop"}})
	c.Erase(erased.Anonymous, "laptop")
}

func liftAnn(c *erased.Change) { c.Lift(erased.User, "ann@example.com") }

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
	assert.Equal(t, []string{"laptop"}, both.KnownOf("ann@example.com").Devices)
	assert.False(t, change(t, both, 2000, liftAnn).Hides(onLaptop, 3000))
}

func TestFormat1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/format1.json")
	require.NoError(t, err)
	list, err := erased.Decode(bytes.NewReader(text))
	require.NoError(t, err)
	const now = 1798232092955 // the time of its lift
	assert.True(t, list.Hides(ann, now))
	assert.True(t, list.Hides(onLaptop, now))
	assert.Equal(t, []string{"laptop"}, list.KnownOf("ann@example.com").Either)
	assert.True(t, list.Hides([]byte(`{"userId":"lifted"}`), 0))
	assert.False(t, list.Hides([]byte(`{"userId":"lifted"}`), now))
	assert.Equal(t, strings.Replace(string(text), `"version":1`, `"version":2`, 1), string(list.Marshal()))
	assert.False(t, change(t, list, now, liftAnn).Hides(onLaptop, now))
	assert.Equal(t, 2, list.Summary().IDs)

	for _, bad := range []string{"", "{}", `{"version":1}`, `{"version":3,"erased":[]}`, string(text[:len(text)/2])} {
		_, err := erased.Decode(strings.NewReader(bad))
		assert.Error(t, err, bad)
	}
}

var longID = strings.Repeat("long-", 1000)

// everyKind has each thing that an entry can hold.
func everyKind(t *testing.T) *erased.List {
	list := change(t, new(erased.List), 1000, func(c *erased.Change) {
		c.EraseUser("ann@example.com", erased.Known{Devices: []string{"laptop", "tablet", longID}, Earlier: []string{"old"}})
		for _, device := range []string{"laptop", "kiosk", longID} {
			c.Erase(erased.Anonymous, device)
		}
		c.EraseSoFar("tablet")
	})
	return change(t, list, 2000, func(c *erased.Change) {
		c.Void("kiosk")
		c.NoteAhead(erased.User, "ann@example.com", []int64{7777})
	})
}

func TestFormat2Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/format2.json")
	require.NoError(t, err)
	own, err := erased.Decode(bytes.NewReader(text))
	require.NoError(t, err)
	assert.Equal(t, string(text), string(own.Marshal()))
	assert.Less(t, len(text), len(longID), "a long id is not stored whole")
	data, err := os.ReadFile("testdata/format2.list")
	require.NoError(t, err)
	ofASink, err := new(erased.List).Decompress(data)
	require.NoError(t, err)

	for _, list := range []*erased.List{own, ofASink, everyKind(t)} {
		hides := func(device string, at int64) bool { return list.Hides([]byte(`{"anonymousId":"`+device+`"}`), at) }
		assert.True(t, hides("laptop", 5000) && hides(longID, 5000) && hides("hashed-"+longID, 5000) && hides("tablet", 999))
		assert.False(t, hides("tablet", 1000) || hides("kiosk", 0) || hides("kiosk", 5000))
		assert.Equal(t, []string{"old"}, list.KnownOf("ann@example.com").Earlier)

		list = change(t, list, 3000, liftAnn)
		assert.False(t, hides(longID, 5000) || hides("hashed-"+longID, 5000) || list.Hides(ann, 7776))
		assert.True(t, list.Hides(ann, 7777), "a fast clock had stamped it")
		assert.True(t, list.Hides(ann, time.Now().Add(time.Hour).UnixMilli()), "no new event has that time")
		assert.True(t, change(t, list, 500, func(c *erased.Change) { c.Erase(erased.Anonymous, "kiosk") }).Hides([]byte(`{"anonymousId":"kiosk"}`), 5000))
	}
}

func TestAPlaceholderOnTheListHidesNothingAndIsNoUser(t *testing.T) {
	const zeros = "00000000-0000-0000-0000-000000000000"
	list := change(t, new(erased.List).Ignoring(people.DefaultPlaceholders()), 1000, func(c *erased.Change) {
		eraseAnn(c)
		c.Erase(erased.Anonymous, zeros)
		c.Erase(erased.User, "Guest")
	})
	assert.False(t, list.Hides([]byte(`{"anonymousId":"`+zeros+`"}`), 0))
	assert.False(t, list.Hides([]byte(`{"userId":"Guest"}`), 0))
	assert.True(t, list.Hides([]byte(`{"userId":"undefined","anonymousId":"laptop"}`), 0))
}

// Nodes that differed would write their lists to a sink in turn, for ever.
func TestTheOrderOfMergesDoesNotMatter(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	lists := []*erased.List{change(t, new(erased.List), 1, eraseAnn), change(t, new(erased.List), 1, eraseAnn)}
	for range 60 {
		lists = append(lists, change(t, lists[rng.IntN(len(lists))], rng.Int64N(20)+1, func(c *erased.Change) {
			for range 5 {
				id := fmt.Sprint("id", rng.IntN(8))
				[]func(){
					func() { c.EraseUser(id, erased.Known{Devices: []string{fmt.Sprint("id", rng.IntN(8))}}) },
					func() { c.Erase(erased.Anonymous, "hashed-"+id) },
					func() { c.EraseSoFar(id) },
					func() { c.Void(id) },
					func() { c.Lift(erased.User, id) },
					func() { c.NoteAhead(erased.User, id, []int64{rng.Int64N(5)}) },
				}[rng.IntN(6)]()
			}
		}))
	}
	results := map[string]bool{}
	for range 10 {
		all := new(erased.List)
		for _, i := range rng.Perm(len(lists)) {
			sent, err := all.Decompress(lists[i].Compress())
			require.NoError(t, err)
			all, err = all.Merge(sent)
			require.NoError(t, err)
		}
		results[all.Fingerprint()+string(all.Marshal())] = true
	}
	assert.Len(t, results, 1)
}

func TestASinksListIsInForceOnAFullDisk(t *testing.T) {
	dir := t.TempDir()
	store, err := erased.Open(disk.OS, dir)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(erased.Dir(dir), nil, 0o600)) // in place of the folder
	var unsaved error
	require.NoError(t, store.Adopt(change(t, new(erased.List), 1000, eraseAnn), func(err error) { unsaved = err }))
	assert.Error(t, unsaved)
	assert.True(t, store.List().Hides(ann, 0))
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
