package route

import (
	"io"
	"net/http"
)

type limitedBody struct {
	io.ReadCloser
	whole io.ReadCloser
}

// LimitBodies is http.MaxBytesHandler with a limit that a handler can replace, by [SetBodyLimit].
func LimitBodies(next http.Handler, limit int64) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		limited := *r
		SetBodyLimit(w, &limited, limit)
		next.ServeHTTP(w, &limited)
	})
}

// SetBodyLimit is called before the body is read.
func SetBodyLimit(w http.ResponseWriter, r *http.Request, limit int64) {
	whole := r.Body
	if limited, ok := whole.(limitedBody); ok {
		whole = limited.whole
	}
	r.Body = limitedBody{http.MaxBytesReader(w, whole, limit), whole}
}
