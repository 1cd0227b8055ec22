package console

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/route"
)

const maxAnswers = 16

// askAPI gathers the replies to GET /api/NAME for a list of names, and leaves out those of parts that do not
// run. A page then needs one request for each node, and a peer that hangs holds only one of a browser's connections.
func askAPI(api http.Handler, r *http.Request, names string) (map[string]jsontext.Value, *route.Error) {
	if names == "" {
		return nil, nil
	}
	isOdd := func(c rune) bool { return (c < 'a' || c > 'z') && c != ',' }
	if strings.ContainsFunc(names, isOdd) || strings.Count(names, ",") >= maxAnswers {
		return nil, route.Errorf(http.StatusBadRequest, "invalid_query", "with must be up to %d words, such as health,sinks", maxAnswers)
	}
	answers := map[string]jsontext.Value{}
	for name := range strings.SplitSeq(names, ",") {
		request := r.Clone(r.Context())
		request.URL.Path, request.URL.RawPath, request.URL.RawQuery = "/api/"+name, "", ""
		reply := keptReply{header: http.Header{}, status: http.StatusOK}
		api.ServeHTTP(&reply, request)
		if reply.status == http.StatusOK && jsontext.Value(reply.Bytes()).IsValid(jsontext.AllowInvalidUTF8(true)) {
			answers[name] = reply.Bytes()
		}
	}
	return answers, nil
}

type keptReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (k *keptReply) Header() http.Header    { return k.header }
func (k *keptReply) WriteHeader(status int) { k.status = status }
