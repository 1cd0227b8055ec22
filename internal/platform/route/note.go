package route

import "context"

// A Note is what a [Mount] adds to its request's line in the access log, as names and values in turn.
type Note struct{ Attributes []any }

type noteKey struct{}

// WithNote returns a context in which [SetNote] fills note.
func WithNote(ctx context.Context, note *Note) context.Context {
	return context.WithValue(ctx, noteKey{}, note)
}

// SetNote replaces the request's note, if the access log is on. Only the handler's goroutine may call it.
func SetNote(ctx context.Context, name, value string) {
	if note, ok := ctx.Value(noteKey{}).(*Note); ok {
		note.Attributes = []any{name, value}
	}
}
