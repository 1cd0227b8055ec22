package live

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const (
	// maxPolledSize is the most bytes of documents in one reply. Unlike the reply for one document, it
	// is put together and compressed for each request, and anyone may ask.
	maxPolledSize = 2 * config.MiB
	// maxPolledMemory is for all such replies that are being sent.
	maxPolledMemory = 64 * config.MiB
	// polledOverhead is about what a name adds to a reply, besides its document.
	polledOverhead = 256
	// leastToCompress is about what fits one packet.
	leastToCompress = 1 << 10
)

// A polled is what one name has come to: a state that has a version, or a refusal.
type polled struct {
	name    string
	state   *state
	refusal *route.Error
}

// pollMany answers GET /v1/live?name=A&name=B.
func (l *Live) pollMany(w *route.Reply, r *route.Request) {
	query, _ := url.ParseQuery(r.Query) // It returns the pairs that it can read.
	if refusal := checkNameCount(query["name"]); refusal != nil {
		refuse(w, refusal)
		return
	}
	all, size := l.gather(query["name"], credentialsOf(r))
	tag := tagOf(all)
	isKnown := hasVersion(r, tag)
	if !isKnown && !l.reservePolled(w, size) {
		refuse(w, route.Errorf(http.StatusServiceUnavailable, "busy", "too many replies with several documents are being sent; try again soon"))
		return
	}
	w.Add("Cache-Control", l.cacheControlOf(all))
	w.Add("Access-Control-Expose-Headers", "*")
	w.Add("ETag", `W/"`+tag+`"`) // It leaves out read_at, which changes with every read.
	w.Add("Vary", "Accept-Encoding")
	if isKnown {
		w.Status = http.StatusNotModified
		return
	}
	body := encodePolled(all, size)
	if len(body) >= leastToCompress && route.Accepts(r.Header("Accept-Encoding"), "gzip") {
		w.Add("Content-Encoding", "gzip")
		body = gzipped(body)
	}
	w.JSON(http.StatusOK, body)
}

// gather answers for each name once, and returns about the size of the reply.
func (l *Live) gather(names []string, c *credentials) (all []polled, size int) {
	var documents []*document
	for _, name := range names { // All first reads begin before any is waited for.
		if !slices.ContainsFunc(all, func(p polled) bool { return p.name == name }) {
			d, refusal := l.find(name, c)
			all, documents = append(all, polled{name: name, refusal: refusal}), append(documents, d)
		}
	}
	for i := range all {
		p := &all[i]
		if p.refusal == nil {
			p.state, p.refusal = documents[i].awaitVersion(c)
		}
		switch {
		case p.refusal != nil:
		case size+len(p.state.version.body) > int(maxPolledSize):
			p.refusal = route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "%s does not fit a reply of %v; poll it alone", p.name, maxPolledSize)
		default:
			size += len(p.state.version.body)
		}
	}
	return all, size + polledOverhead*len(all)
}

// reservePolled counts a reply against maxPolledMemory until it has been sent, if there is room.
func (l *Live) reservePolled(w *route.Reply, size int) bool {
	release := func() { l.polledBytes.Add(-int64(size)) }
	if l.polledBytes.Add(int64(size)) > int64(maxPolledMemory) {
		release()
		return false
	}
	w.Sent = release
	return true
}

func tagOf(all []polled) string {
	var summary []byte
	for _, p := range all {
		if p.refusal != nil {
			summary = fmt.Appendln(summary, p.refusal.Code)
		} else {
			summary = fmt.Appendln(summary, p.state.version.id, p.state.version.replaces, p.state.problem != nil)
		}
	}
	return hash(summary)
}

// cacheControlOf allows no more than each document's own header does.
func (l *Live) cacheControlOf(all []polled) (header string) {
	for _, p := range all {
		own := "public, max-age=1" // A race that is unknown now may begin any moment.
		if p.state != nil {
			own = p.state.feed.entry.cacheControl
		} else if e, _ := l.catalog.settings.Load().match(p.name); e != nil && e.isPrivate() {
			own = privateCacheControl
		}
		header = stricter(header, own)
	}
	return header
}

func encodePolled(all []polled, size int) []byte {
	b := bytes.NewBuffer(make([]byte, 0, size))
	b.WriteString(`{"documents":[`)
	for i, p := range all {
		if i > 0 {
			b.WriteByte(',')
		}
		if p.refusal != nil {
			fmt.Fprintf(b, `{"name":%s,"status":%d,"error":%s}`, route.Marshal(p.name), p.refusal.Status, route.Marshal(p.refusal))
			continue
		}
		v := p.state.version
		fmt.Fprintf(b, `{"name":"%s","status":200,"id":"%s","read_at":%s,"stale":%t`, p.name, v.id, p.state.readAt, p.state.problem != nil)
		if v.rank.text != "" {
			fmt.Fprintf(b, `,"version":"%s"`, v.rank.text)
		}
		if v.replaces != "" {
			fmt.Fprintf(b, `,"replaces":"%s"`, v.replaces)
		}
		b.WriteString(`,"document":`)
		b.Write(v.body)
		b.WriteByte('}')
	}
	b.WriteString("]}")
	return b.Bytes()
}
