package route

// A Stream is the rest of a reply that lasts until the client leaves or the server stops.
//
// The server pulls: it asks for more only when the client has taken what came before. So nothing
// queues up for a slow client, and a Stream decides at the last moment what is still worth sending.
// No two of its methods run at once, and none may block, since one goroutine serves many streams.
// The bytes that they return are only read, so streams may share them.
type Stream interface {
	// Start comes before Next. Whenever Next may have more to give, the stream calls wake, which
	// returns at once and may be called from any goroutine, even after Close. So may cut,
	// which ends the connection in the middle of whatever is being sent. Close follows it.
	Start(wake, cut func())
	// Next returns what to send, or nothing if the client is up to date. The server holds on
	// to it until the next call.
	Next() []byte
	// Farewell returns the last bytes of a stream that ends because the server is stopping.
	Farewell() []byte
	// Close is called exactly once, even on a stream that was never started.
	Close()
}
