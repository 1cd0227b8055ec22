package route

// An Attempt is a [Handler] for a goroutine that serves many connections, and so it must wait for nothing:
// no client, disk, network or script. It is given only small requests that have arrived whole.
//
// It returns true once it has filled w, which has no Stream, or has set w.Postponed. Otherwise
// it has changed and counted nothing, and the route's Handler gets the request.
type Attempt func(w *Reply, r *Request) (taken bool)

// Always is the Attempt of a handler that never waits.
func Always(h Handler) Attempt {
	return func(w *Reply, r *Request) bool {
		h(w, r)
		return true
	}
}

// A Completer does the waiting that Attempts have left, once for many requests. It must be comparable.
type Completer interface {
	// Complete fills replies that were postponed to it at about the same time. It may wait, and several
	// calls may run at once. The replies are sent when it returns.
	Complete(replies []*Reply)
}

// Postponed is what an Attempt leaves in a reply that is not ready.
type Postponed struct {
	To Completer
	// Work is the Completer's own.
	Work any
	// Alone gives the reply a call of Complete to itself, at once, so that no other waits for it.
	Alone bool
}
