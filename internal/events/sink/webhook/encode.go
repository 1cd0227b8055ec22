package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
)

const (
	eventsPlaceholder = `"{{events}}"`
	defaultBatch      = `{"batch":` + eventsPlaceholder + `}`
)

// Slack reads these as markup, by which an event could notify a whole channel or disguise a link.
var escapeForSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// An encoder makes the body of a request.
type encoder struct {
	// opening and closing surround the events. Both are empty if each event is a request by itself.
	opening, closing string
	// body is nil if events go as they are.
	body                      template
	forSegment                bool
	maxEventSize, maxBodySize int
}

func (c *Config) compileBody(u config.URL) (template, error) {
	if c.Body == "" {
		return nil, nil
	}
	escape := func(text string) string { return text }
	if hostOf(u) == "hooks.slack.com" {
		escape = escapeForSlack
	}
	return compiler{escape}.compile(string(c.Body))
}

func (c *Config) compileBatch() (opening, closing string, err error) {
	if c.Body != "" && c.Batch == "" {
		return "", "", nil
	}
	opening, closing, found := strings.Cut(cmp.Or(string(c.Batch), defaultBatch), eventsPlaceholder)
	if !found || strings.HasPrefix(closing, ":") || strings.Contains(opening+" "+closing, "{{") {
		return "", "", errors.New(`must have "{{events}}" once, as a whole value, and no other placeholder`)
	}
	return opening + "[", "]" + closing, nil
}

func newEncoder(c *Config, u config.URL) (*encoder, error) {
	body, bodyErr := c.compileBody(u)
	opening, closing, batchErr := c.compileBatch()
	return &encoder{opening, closing, body, c.Format == FormatSegment, int(c.MaxEventSize), int(c.MaxBatchSize)}, errors.Join(bodyErr, batchErr)
}

func (e *encoder) isBatched() bool { return e.opening != "" }

// encode makes a new body each time, since the transport may still read the last one after an early answer.
func (e *encoder) encode(records []sink.Record) ([]byte, error) {
	body := []byte(e.opening)
	var reader step.Event
	for i, r := range records {
		if i > 0 {
			body = append(body, ',')
		}
		start := len(body)
		body = e.appendEvent(body, r.Line, &reader)
		if size := len(body) - start; size > e.maxEventSize {
			err := fmt.Errorf("an event of %d bytes is over the sink's max_event_size of %d", size, e.maxEventSize)
			return nil, &sink.Failure{Cause: sink.Invalid, Suspects: []int{i}, Err: err}
		}
		if i > 0 && len(body)+len(e.closing) > e.maxBodySize { // A body can be longer than its event.
			return nil, &sink.Failure{Cause: sink.TooLarge, Err: errors.New("the request is over max_batch_size")}
		}
	}
	return append(body, e.closing...), nil
}

func (e *encoder) appendEvent(b []byte, line event.Line, reader *step.Event) []byte {
	switch {
	case e.body != nil:
		reader.Reset(line, 0)
		if filled := e.body(b, reader); len(filled) > len(b) {
			return filled
		}
		return append(b, "null"...)
	case e.forSegment:
		// Segment moves an event's time by its own clock minus sentAt, and so would add any wait
		// in the spool. Without sentAt it keeps timestamp, which is already corrected.
		return line.AppendWithout(b, "sentAt", "originalTimestamp", "receivedAt", "sourceName")
	}
	return append(b, line...)
}
