package ingest

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const hookPrefix = "/v1/hooks/"

var errNoHook = route.Errorf(http.StatusNotFound, "unknown_source", "no source in ingest.sources has that name and a `webhook`")

// checkHookSource leaves a webhook source no way in but its signature.
func (c *Config) checkHookSource(at config.Place, source *Source) {
	for _, key := range []string{"write_key", "write_keys", "origins"} {
		if at.Key(key).IsSet() {
			at.Key(key).Failf("is not for a webhook source, whose sender is known by its secret")
		}
	}
	for i := range c.Sources {
		if other := &c.Sources[i]; other != source && other.Name == source.Name {
			at.Key("name").Failf("is also that of another source; to change a secret, list the old one and the new")
		}
	}
}

// readHook leaves a webhook's event in sub.body. With a 400 it leaves the body, which has been verified.
func (sub *submission) readHook(r *route.Request) *route.Error {
	src := sub.settings.byName[strings.TrimSuffix(strings.TrimPrefix(r.Path, hookPrefix), "/")]
	if src == nil || src.hook == nil {
		return errNoHook
	}
	sub.source, sub.arrival.Source, sub.arrival.Direct = src, src.Name, false
	if refusal := sub.receiveSigned(r); refusal != nil {
		return refusal
	}
	// Anyone can name a source, so only now may the request use that source's memory.
	sub.loan.MoveTo(src.share)
	// JSON under a wrong Content-Encoding is taken. Kept as rejected, it would escape the rules for `properties`.
	undecoded := sub.decode(r)
	if undecoded != nil && undecoded.Status != http.StatusBadRequest {
		return undecoded
	}
	track, err := src.hook.Track(r, sub.body.Bytes)
	if err != nil {
		return cmp.Or(undecoded, invalidBody("%v", err))
	}
	return sub.replaceBody(track)
}

func (sub *submission) receiveSigned(r *route.Request) *route.Error {
	proof, refusal := sub.source.hook.ProofOf(r)
	if refusal != nil {
		return refusal
	}
	if refusal := sub.receive(r); refusal != nil {
		return refusal
	}
	return sub.source.hook.Verify(proof, sub.body.Bytes, time.Now())
}
