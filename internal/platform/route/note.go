package route

import "context"

// A Note is what a [Mount] adds to its request's line in the access log, as names and values in turn.
type Note struct{ Attributes []any }

type noteKey struct{}

// WithNote returns a context in which [SetNote] fills note.
func WithNote(ctx context.Context, note *Note) context.Context {
	return context.WithValue(ctx, noteKey{}, note)
}

// SetNote gives a name in the request's note its value, if the access log is on. Only the handler's
// goroutine may call it.
func SetNote[T any](ctx context.Context, name string, value T) {
	note, ok := ctx.Value(noteKey{}).(*Note)
	if !ok {
		return
	}
	for i := 0; i < len(note.Attributes); i += 2 {
		if note.Attributes[i] == name {
			note.Attributes[i+1] = value
			return
		}
	}
	note.Attributes = append(note.Attributes, name, value)
}

// RequestIDHeader is where balancers and platforms put the id that they have given a request.
const RequestIDHeader = "X-Request-Id"

// RequestID returns a log's attributes for the value of that header, which are none for "".
func RequestID(value string) []any {
	const longest = 200
	if value == "" {
		return nil
	}
	return []any{"request_id", value[:min(len(value), longest)]}
}
