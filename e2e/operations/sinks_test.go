package operations

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func askAboutBlockedSinks(c *contract) {
	const skip, forget = "POST /api/sinks/picky/skip", "POST /api/sinks/picky/forget"
	receiver := sinktest.StartReceiver(c.t, sinktest.Always(http.StatusBadRequest))
	r := &rig{cert: testbed.WriteCert(c.t, c.t.TempDir())}
	r.Hotpath = testbed.StartHotpath(c.t, fmt.Sprintf(`ingest: {sinks: [{name: picky, url: "%s", set_aside_on: []}]}`, receiver.URL))
	c.expect(r, 200, "POST /api/sinks/picky/flush", "")
	c.expect(r, 404, "POST /api/sinks/other/flush", "")
	c.expect(r, 409, skip, "{}")
	c.expect(r, 409, forget, "")
	c.expect(r, 400, skip, `{"id":1}`)
	c.expect(r, 404, "POST /api/sinks/other/skip", "{}")

	r.Send(testbed.Track("u", "a"), testbed.Track("u", "b"))
	r.WaitFor("the sink to be blocked", func() bool { return gjson.Get(c.expect(r, 200, "GET /api/sinks", ""), "0.blocked_by").Str == "a" })
	c.expect(r, 200, skip, `{"message_id":"a"}`)

	r.Configure("ingest: {}")
	r.CLI("reload").Output(c.t)
	c.expect(r, 200, "GET /api/sinks", "")
	c.expect(r, 200, forget, "")
	c.expect(r, 404, forget, "")
}
