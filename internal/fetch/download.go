package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tracing"
)

// A download answers GET /v1/fetch/{store}/{key}. A small object goes the way of a batch, with its
// cache, hedges and retries. A large one, or a range of one that is not cached, is streamed.
type download struct {
	w     http.ResponseWriter
	r     *http.Request
	store *Store
	key   string
	// patience is how long the store may take to give a piece of the body, and the caller to take it.
	patience time.Duration
}

func (s *Service) serveObject(w http.ResponseWriter, r *http.Request, store *Store, memory *reservation) *route.Error {
	d := &download{w: w, r: r, store: store, key: r.PathValue("key"), patience: s.writeTimeout}
	if err := objstore.CheckKey(d.key); err != nil {
		return d.refusalFor(err)
	}
	if refusal := memory.charge(costPerRequest); refusal != nil {
		return refusal
	}
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range") // HTTP allows this. Each span would cost a request to the store.
	}
	if _, isCached := store.cache.get(d.key); isCached || r.Header.Get("Range") == "" {
		return d.sendSmall()
	}
	return d.stream()
}

// sendSmall falls back on stream if the object turns out not to be small.
func (d *download) sendSmall() *route.Error {
	b, refusal := d.store.begin(d.r.Context(), &query{
		purpose: forDownload, keys: []string{d.key}, arrival: time.Now(), timeout: d.store.config.Timeout,
		noCache: headerHas(d.r, "Cache-Control", "no-cache"),
	})
	if refusal != nil {
		return refusal
	}
	defer b.close()
	<-b.done
	switch w := b.wants[0]; w.status {
	case StatusOK:
		if w.stale {
			d.w.Header().Set("Hotpath-Stale", "true")
		}
		d.send(w.object.Metadata, bytes.NewReader(w.object.stored()), func() {})
		return nil
	case StatusTooLarge:
		return d.stream()
	case StatusMissing:
		return d.refusalFor(objstore.ErrMissing)
	case StatusTimeout:
		return d.refusalFor(errSilent)
	default:
		return d.refusalFor(w.cause)
	}
}

func (d *download) stream() *route.Error {
	s := d.store
	if refusal := s.beginStream(); refusal != nil {
		return refusal
	}
	defer s.endStream()
	ctx, cancel := context.WithCancel(d.r.Context())
	defer cancel()

	began, deadline := time.Now(), time.AfterFunc(s.config.Timeout, cancel)
	span := tracing.Current(ctx).StartCall("read")
	object, err := s.reader.Stream(ctx, d.key, d.r.Header.Get("Range"))
	if mayPass(err) && !errors.Is(err, objstore.ErrSlowDown) && ctx.Err() == nil && s.config.MaxAttempts > 1 {
		object, err = s.reader.Stream(ctx, d.key, d.r.Header.Get("Range"))
	}
	if err == nil {
		defer object.Close()
	}
	if !deadline.Stop() {
		err = errSilent
	}
	endRead(span, &s.config, err, false)
	if d.r.Context().Err() == nil { // A caller's leaving says nothing of the store.
		s.noteStream(d.key, err, began)
	}
	if err != nil {
		return d.refusalFor(err)
	}
	d.send(object.Metadata, object, cancel)
	return nil
}

func (d *download) refusalFor(err error) *route.Error {
	switch {
	case d.store.config.isMissing(err):
		return route.Errorf(http.StatusNotFound, "missing", "the store has no object %.200q", d.key)
	case errors.Is(err, objstore.ErrInvalidKey):
		return route.Errorf(http.StatusBadRequest, "invalid_key", "%v", err)
	case errors.Is(err, errSilent):
		return route.Errorf(http.StatusGatewayTimeout, "timeout", "the store did not answer within its timeout of %v", d.store.config.Timeout)
	}
	return route.Errorf(http.StatusBadGateway, "store_error", "%v", err)
}

// send answers any condition and range. interrupt makes a Read of body that is stalled fail.
func (d *download) send(m objstore.Metadata, body io.ReadSeeker, interrupt func()) {
	h := d.w.Header()
	h.Set("Content-Type", cmp.Or(m.ContentType, "application/octet-stream"))
	if m.ETag != "" {
		h.Set("ETag", m.ETag)
	}
	if m.ContentEncoding != "" {
		h.Set("Content-Encoding", m.ContentEncoding)
	}
	// It took a token to get the object, so no shared cache may keep it, whatever it says itself.
	h.Set("Cache-Control", "private, no-cache")
	if d.store.config.Cache.termsOf(m.CacheControl).noStore {
		h.Set("Cache-Control", "no-store")
	}
	// Stores hold what users have uploaded. A browser may embed or save it, but never run it as a page.
	h.Set("Content-Disposition", "attachment")
	h.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	h.Set("X-Content-Type-Options", "nosniff")

	paced := &pacedBody{ReadSeeker: body, caller: http.NewResponseController(d.w), patience: d.patience, interrupt: interrupt}
	paced.renewDeadline()
	http.ServeContent(d.w, d.r, "", m.Modified, paced)
	if paced.hasFailed {
		panic(http.ErrAbortHandler) // This cuts the connection, so that a part cannot pass for the whole.
	}
}

// A pacedBody limits the time for each piece of a reply, so that the whole may take as long as it needs.
type pacedBody struct {
	io.ReadSeeker
	caller    *http.ResponseController
	patience  time.Duration
	interrupt func()
	hasFailed bool
}

func (p *pacedBody) Read(piece []byte) (int, error) {
	stalled := time.AfterFunc(p.patience, p.interrupt)
	n, err := p.ReadSeeker.Read(piece)
	stalled.Stop()
	p.hasFailed = p.hasFailed || err != nil && !errors.Is(err, io.EOF)
	p.renewDeadline()
	return n, err
}

// renewDeadline allows for the next piece's read too, since over HTTP/2 a deadline that passes ends
// the stream even between writes.
func (p *pacedBody) renewDeadline() {
	_ = p.caller.SetWriteDeadline(time.Now().Add(2 * p.patience)) // Only a broken connection refuses.
}

// beginStream counts a stream in. Streams have no slots in the pool, where slow callers would hold up batches.
func (s *Store) beginStream() *route.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streams >= s.config.Concurrency {
		s.noteRefusal()
		return overloaded("store %q is streaming %d objects, which is its concurrency", s.config.Name, s.streams)
	}
	s.streams++
	return nil
}

func (s *Store) endStream() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams--
}

// noteStream counts how the opening of a stream went, and judges the store by it.
func (s *Store) noteStream(key string, err error, began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, o := time.Now(), outcome{status: StatusOK}
	if err != nil && !mayPass(err) {
		s.cache.drop(key) // What the store now lacks or withholds must not come back from the cache.
	}
	switch {
	case err == nil:
		s.noteAnswer(key, err, now)
	case s.config.isMissing(err):
		o.status = StatusMissing
		s.noteAnswer(key, err, now)
	case errors.Is(err, errSilent):
		o.status = StatusTimeout
		s.noteSilence(key, began, now)
	default:
		o = outcome{status: StatusError, cause: err}
		s.noteFailure(key, err, now)
	}
	s.counts.Streams++
	s.counts.add(o, 1)
}
