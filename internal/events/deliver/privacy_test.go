package deliver_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
)

// dropping gives a destination the rule to drop these keys.
func dropping(t *testing.T, d *destination, keys ...string) *destination {
	doc := config.New("", "", nil)
	d.Privacy = privacy.Config{}
	require.NoError(t, doc.Decode(fmt.Appendf(nil, "drop: [%s]", strings.Join(keys, ",")), &d.Privacy))
	d.CheckPrivacy(doc.Root(), []*privacy.Config{{}})
	require.NoError(t, doc.Err())
	return d
}

// slow takes one event a second.
func slow(t *testing.T, keys ...string) *destination {
	d := newDestination("d")
	d.takes, d.policy.RequestEvents, d.policy.Exact = time.Second, 1, true
	return dropping(t, d, keys...)
}

func (n *node) addContacts(events int) {
	require.NoError(n.t, n.spool.Append(func(g *spool.Group) {
		for i := range events {
			g.Add(spool.Record{Time: time.Now().UnixMilli(), Data: fmt.Appendf(nil, `{"event":"%d","email":"e","phone":"p"}`, i)})
		}
	}))
}

// having counts the events that a destination has got with a key.
func (d *destination) having(key string) int {
	d.got()
	return strings.Count(strings.Join(d.lines, ""), `"`+key+`"`)
}

func TestPrivacyRulesAcrossAReload(t *testing.T) {
	for _, batchBytes := range []int{1, 1 << 20} {
		inBubble(t, fmt.Sprint("a lifted rule still binds the old destination, in batches of ", batchBytes), func(t *testing.T) {
			old := slow(t, "email")
			old.policy.MaxBytes = batchBytes
			n := start(t, disktest.New(), old)
			n.addContacts(20)
			time.Sleep(1500 * time.Millisecond)
			next := dropping(t, old.moved())
			n.reload(next)
			n.addContacts(3)
			time.Sleep(time.Minute)
			assert.Equal(t, []int{20, 0}, []int{old.having("phone"), old.having("email")})
			assert.Equal(t, 3, next.having("email"))
		})

		inBubble(t, fmt.Sprint("a new rule binds it from its next request, and for good, in batches of ", batchBytes), func(t *testing.T) {
			old := slow(t, "email")
			old.policy.MaxBytes = batchBytes
			n := start(t, disktest.New(), old)
			n.addContacts(20)
			time.Sleep(1500 * time.Millisecond)
			stricter := dropping(t, old.moved(), "phone")
			n.reload(stricter)
			n.reload(dropping(t, stricter.moved()))
			time.Sleep(time.Minute)
			assert.Equal(t, []int{20, 0, 2}, []int{old.having("event"), old.having("email"), old.having("phone")})
			assert.InDelta(t, 20, n.metrics("d")["delivered_events_total"], 0)
		})
	}

	inBubble(t, "a new rule reaches a batch that is still being gathered", func(t *testing.T) {
		old := lingering("d")
		n := start(t, disktest.New(), old)
		n.addContacts(5)
		time.Sleep(time.Second)
		n.reload(dropping(t, old.moved(), "email"))
		assert.Equal(t, []int{5, 0}, []int{old.having("phone"), old.having("email")})
	})
}
