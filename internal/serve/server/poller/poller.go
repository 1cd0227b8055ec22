// Package poller lets one goroutine read and write many sockets, without ever waiting for one of them.
// It works only on Linux.
//
// A socket in a Set is out of the runtime's own poller, which would otherwise wake a thread for every packet.
package poller

// A Socket is a connection's descriptor. Its owner sees to it that no call runs while or after it is
// closed, released or dropped, since the number may then be another file's.
type Socket int32

// A Ready is a member whose socket may have something to read. It is told once for each arrival.
type Ready[T any] struct {
	Member T
	// Ended says that the client has stopped sending. Reading its last bytes does not show that.
	Ended bool
}
