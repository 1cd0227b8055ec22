package carve

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"hotpath/internal/carve/compare"
)

// redactor returns one that knows the secrets of an exchange and of another reply to its request.
func (r *carvedRoute) redactor(e exchange, other compare.Reply) *compare.Redactor {
	x := r.Compare.NewRedactor()
	for name, value := range r.target.wildcards(e.request.URL) {
		x.StudyValue(name, value)
	}
	query, _ := url.ParseQuery(e.request.URL.RawQuery) // What does not parse is still redacted as text.
	for name, values := range query {
		for _, value := range values {
			x.StudyValue(name, value)
		}
	}
	x.Study(e.request.Header, e.body)
	x.Study(e.monolith.Header, e.monolith.Body)
	x.Study(other.Header, other.Body)
	return x
}

// addressHeaders are those in which proxies pass on a client's address.
var addressHeaders = []string{"X-Forwarded-For", "Forwarded", "X-Real-Ip", "Cf-Connecting-Ip", "True-Client-Ip", "Fastly-Client-Ip"}

// shownHeader leaves those out if the privacy settings hide addresses.
func (r *carvedRoute) shownHeader(header http.Header) http.Header {
	if r.hidesAddresses == nil || !r.hidesAddresses() {
		return header
	}
	shown := header.Clone()
	for _, name := range addressHeaders {
		shown.Del(name)
	}
	return shown
}

// onePerPath keeps the first difference of each path, up to as many paths as a route may have.
func onePerPath(differences []compare.Difference) (first []compare.Difference) {
	for _, d := range differences {
		if len(first) < maxPaths && !slices.ContainsFunc(first, func(seen compare.Difference) bool { return seen.Path == d.Path }) {
			first = append(first, d)
		}
	}
	return first
}

// recordDifferences counts differences by path. Redacting costs far more than comparing, so it makes
// an example only when the ledger wants one. Nothing is kept for showing until it is redacted.
func (r *carvedRoute) recordDifferences(e exchange, candidate compare.Reply, all []compare.Difference) {
	differences := onePerPath(all)
	if r.ledger.countKnownPaths(differences) {
		return
	}
	x := r.redactor(e, candidate)
	fromMonolith, fromCandidate := x.Replies(r.Compare.AsCompared(e.monolith, candidate, all))
	example := Example{
		Time:      time.Now().UTC(),
		Request:   ExampleRequest{e.request.Method, x.Line(e.request.URL.RequestURI()), x.Message(r.shownHeader(e.request.Header), e.body)},
		Monolith:  ExampleReply{e.monolith.Status, fromMonolith},
		Candidate: ExampleReply{candidate.Status, fromCandidate},
	}
	for _, d := range differences {
		left, right := x.Values(d)
		example.Differences = append(example.Differences, Difference{x.Line(d.Path), left, right})
	}
	r.ledger.addExample(differences, example)
}

func (r *carvedRoute) recordNoise(e exchange, second compare.Reply, noise []compare.Difference) {
	noise = onePerPath(slices.DeleteFunc(slices.Clone(noise), func(d compare.Difference) bool { return !d.Stable }))
	if len(noise) > 0 {
		x := r.redactor(e, second)
		for _, d := range noise {
			r.ledger.noteNoise(d.Path, x.Line(d.Path))
		}
	}
}
