package webhook

import (
	"context"
	"errors"
	"slices"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/route"
)

// Preview implements sink.Previewer.
func (c *Config) Preview(_ context.Context, o sink.OpenOptions, records []sink.Record, show func([]byte) error) error {
	e, err := newEncoder(c, o.URL)
	if err != nil {
		return err
	}
	// Only the keys in a body are hidden. Its other text is what a preview is for.
	secrets := sink.NewSecrets(slices.Concat(c.secretsOutsideBody(o.URL), sink.SecretsInJSON(c.Body), sink.SecretsInJSON(c.Batch))...)
	request := sink.HTTPRequest{Method: c.Method, URL: o.URL.String(), Headers: map[string]string{"Content-Type": "application/json"}}
	for name, value := range c.Headers {
		request.Headers[name] = string(value)
	}
	most := 1
	if e.isBatched() {
		most = c.MaxBatchEvents
	}
	for n := most; len(records) > 0; {
		n = min(n, len(records))
		body, err := e.encode(records[:n])
		if _, isFailure := errors.AsType[*sink.Failure](err); isFailure && n > 1 {
			n /= 2
			continue
		}
		request.Body = string(body)
		line := secrets.Show(request)
		if err != nil {
			_, id := records[0].Line.Identity()
			line = route.Marshal(map[string]string{"messageId": string(id), "refused": err.Error()})
		}
		if err := show(line); err != nil {
			return err
		}
		records, n = records[n:], most
	}
	return nil
}
