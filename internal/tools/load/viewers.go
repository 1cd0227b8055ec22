package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"time"
)

const (
	// rejoinPause is how long a viewer whose stream has ended stays away.
	rejoinPause = time.Second
	// keptVersions is how many versions a viewer may be behind and still have its delay measured.
	keptVersions = 1024
)

// watch holds a stream of Server-Sent Events on each connection. Each event is a success. The
// latency of a stream's first is from the request, and of the others from when the first viewer
// had that version, since the time at which the source changed is not known here.
func (t *turn) watch(ctx context.Context) {
	clients := t.connected(ctx, t.connections)
	versions := &versions{byID: map[string]version{}}
	t.measure(ctx, func(start, end time.Time) {
		watching, stop := context.WithDeadline(ctx, end)
		defer stop()
		var viewers sync.WaitGroup
		for i, c := range clients {
			viewers.Go(func() {
				defer c.close()
				for sleepUntil(watching, t.joinAt(start, i)); watching.Err() == nil; sleepUntil(watching, time.Now().Add(rejoinPause)) {
					asked := time.Now()
					joined, err := t.view(ctx, c, versions, asked, end)
					c.close()
					if now := time.Now(); ctx.Err() == nil && (!joined || now.Before(end)) {
						t.tally.record(asked, now, err)
					}
				}
			})
		}
		viewers.Wait()
	})
}

// view reads one stream until end, or until it fails. joined reports that it brought an event.
func (t *turn) view(ctx context.Context, c *client, versions *versions, asked, end time.Time) (joined bool, err error) {
	response, err := c.open(ctx, asked.Add(t.timeout)) //nolint:bodyclose // The caller closes the connection.
	if err != nil {
		return false, err
	}
	if response.StatusCode/100 != 2 {
		return false, statusFailure(response.StatusCode)
	}
	var seen int64
	err = readEvents(response.Body, func(id string) {
		now := time.Now()
		if !joined {
			joined = true
			seen = versions.newest()
			_ = c.conn.SetDeadline(end)
			t.tally.record(asked, now, nil)
			return
		}
		v := versions.arrived(id, seen, now)
		seen = v.number
		t.tally.record(v.first, now, nil)
	})
	return joined, cmp.Or[error](err, errStreamEnded)
}

// readEvents calls each with the id of every event that has one, as heartbeats and notices do not.
func readEvents(stream io.Reader, each func(id string)) error {
	lines := bufio.NewReader(stream)
	var id string
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if value, ok := bytes.CutPrefix(line, []byte("id:")); ok && !continued {
			id = string(bytes.TrimSpace(value))
		} else if len(line) == 0 && !continued && id != "" {
			each(id)
			id = ""
		}
		continued = more
	}
}

// versions remembers when any viewer first had each version of a document.
type versions struct {
	mu   sync.Mutex
	byID map[string]version
	last int64
}

type version struct {
	number int64
	first  time.Time
}

func (vs *versions) newest() int64 {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return vs.last
}

// arrived finds the version that a viewer got after the one numbered seen. Ids are hashes of the
// content, so one that the viewer is already past is the document changing back, and is new.
func (vs *versions) arrived(id string, seen int64, now time.Time) version {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	v := vs.byID[id]
	if v.number == 0 || v.number < seen {
		vs.last++
		v = version{vs.last, now}
		vs.byID[id] = v
		if len(vs.byID) > 2*keptVersions {
			maps.DeleteFunc(vs.byID, func(_ string, old version) bool { return old.number <= vs.last-keptVersions })
		}
	}
	return v
}
